"""Log in to a Django admin site, store all pages of a list in a table, and report added, changed and removed rows."""

INPUTS = {
    "url": {"type": "string", "description": "The list, such as https://example.com/admin/shop/product/"},
    "table": {"type": "string", "pattern": "^[a-z_][a-z0-9_]*$", "description": "The SQL table, which is replaced"},
    "username": {"type": "string", "default": "", "description": "Not needed while the session is logged in"},
    "password": {"type": "string", "default": ""},
    "session": {"type": "string", "default": "django-admin"},
}


async def find(page, selector, **options):
    return await call("parsing.find_all", html=page["text"], url=page["url"], selector=selector, **options)


async def fetch(url):
    """The page, after logging in if the site asks for that."""
    page = await call("http.get", url=url, session=inputs["session"])
    if hidden := await find(page, "#login-form input[type=hidden]"):
        form = {field["name"]: field.get("value", "") for field in hidden}
        form |= {"username": inputs["username"], "password": inputs["password"]}
        headers = {"Referer": page["url"]}  # Django wants one over HTTPS.
        page = await call("http.post", url=page["url"], data=form, headers=headers, session=inputs["session"])
        assert not await find(page, "#login-form"), "The login failed. Check username and password."
    assert page["ok"], f"{url} answers {page['status']}."
    assert await find(page, "#changelist"), f"{url} is no list of a Django admin site."
    return page


async def read_list(url):
    """Every row by its primary key, which is in the link to it."""
    rows, number = {}, 1
    while url:
        page = await fetch(url)
        headings = await find(page, "#result_list thead th[class*=column-]")
        names = [re.search(r"column-(\S+)", heading["class"])[1] for heading in headings]
        fields = {name: f".field-{name}" for name in names} | {"pk": "a[href*='/change/']@href"}
        for row in await find(page, "#result_list tbody tr", fields=fields):
            assert row["pk"], "A row has no link, so nothing identifies it."
            row["pk"] = re.search(r"([^/]+)/change/", row["pk"])[1]
            assert row["pk"] not in rows, "The list changed while it was read. Run this again."
            rows[row["pk"]] = row
        number += 1
        links = await find(page, ".paginator a")
        url = next((urljoin(page["url"], link["href"]) for link in links if link["text"] == str(number)), None)
    return rows


async def read_table(table):
    """None before the first run."""
    if table not in [one["name"] for one in await call("storage.sql_list_tables")]:
        return None
    rows = {}
    while True:
        last = list(rows)[-1] if rows else ""
        part = await call("storage.sql_query", sql=f'SELECT * FROM "{table}" WHERE pk > %s ORDER BY pk', params=[last])
        rows |= {row["pk"]: row for row in part["rows"]}
        if not part["truncated"]:
            return rows


def differences(old, new):
    return {name: {"from": old.get(name), "to": value} for name, value in new.items() if old.get(name) != value}


now = await read_list(inputs["url"])
before = await read_table(inputs["table"])
await call(
    "storage.save_records",
    records=list(now.values()),
    target=f"table:{inputs['table']}",
    mode="replace",
    allow_empty=before is not None,
)

report = {"rows": len(now), "first_run": before is None}
if before is not None:
    changes = {pk: differences(before[pk], row) for pk, row in now.items() if pk in before}
    report["added"] = [row for pk, row in now.items() if pk not in before]
    report["changed"] = [{"pk": pk, "fields": fields} for pk, fields in changes.items() if fields]
    report["removed"] = [row for pk, row in before.items() if pk not in now]
report
