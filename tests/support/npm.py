import subprocess

from tests.support.programs import require


def npm_install(folder, *packages):
    """Gives the folder of the packages' programs."""
    folder.mkdir(exist_ok=True)
    npm = require("npm", "install Node.js")
    subprocess.run([npm, "install", "--prefix", folder, "--no-audit", "--no-fund", "--silent", *packages], check=True)
    return folder / "node_modules" / ".bin"
