"""Small sites that behave as real ones do."""

import json
from urllib.parse import parse_qs, urlsplit

from tests.servers.support.site import redirect

PASSWORD = 'tan"ger<ine> & 42~'
LOGIN_FORM = """<title>Sign in</title><form method=post action=/login>
<label>Email <input name=email></label><label>Password <input name=password type=password></label>
<button>Sign in</button></form>"""
FEED = """<title>Feed</title><style>p {height: 200px} %s</style><main><div id=rows></div><div id=end>.</div></main>
<script>
  let page = 0;
  new IntersectionObserver(async ([seen]) => {
    if (!seen.isIntersecting) return;
    const more = await (await fetch(`/rows?page=${page++}`)).json();
    rows.insertAdjacentHTML("beforeend", more.map(row => `<p class=row>Row ${row}</p>`).join(""));
  }).observe(end);
</script>"""


def add_login(site):
    def log_in(request):
        if parse_qs(request.body.decode()).get("password") != [PASSWORD]:
            return LOGIN_FORM
        return redirect("/account", **{"Set-Cookie": "user=ada; HttpOnly"})

    def account(request):
        return "<title>Account</title>" if "user=ada" in request.headers.get("Cookie", "") else redirect("/login")

    site.add("/login", log_in)
    return site.add("/account", account)


def add_feed(site, pages, style=""):
    def rows(request):
        page = int(parse_qs(urlsplit(request.target).query)["page"][0])
        return json.dumps(list(range(page * 10, page * 10 + 10)) if page < pages else [])

    site.add("/rows", rows)
    return site.add("/feed", FEED % style)
