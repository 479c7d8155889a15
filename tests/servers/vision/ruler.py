"""A tall page on which each row of pixels has a colour that says where it is."""

import base64
import io

from PIL import Image

BARS = """<header style="position: sticky; top: 0; height: 200px; margin-bottom: -200px; background: white"></header>
<div><template shadowrootmode=open><div style="position: fixed; bottom: 0; width: 100%; height: 250px;
  background: white; transition: all 9s">Cookies?</div></template></div>"""


def ruler(height, style="", extra=""):
    column = Image.frombytes("RGB", (1, height), b"".join(y.to_bytes(3) for y in range(height)))
    column.save(png := io.BytesIO(), "PNG")
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f"""<!doctype html><style>body {{margin: 0}} html {{scroll-behavior: smooth}} {style}</style>
    <main>{extra}<img src="{source}" style="display: block; width: 100%; height: {height}px"></main>"""


def rows_seen(screenshots):
    seen = set()
    for screenshot in screenshots:
        with Image.open(screenshot["path"]) as image:
            seen |= {int.from_bytes(image.getpixel((300, y))[:3]) for y in range(image.height)}
    return seen - {0xFFFFFF}
