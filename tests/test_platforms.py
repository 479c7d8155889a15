"""What users' machines do differently, as far as Linux can show it. tests/windows has the rest."""

import contextlib
import ipaddress
import json
import socket
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.servers.support.site import Site
from tests.support.client import text
from tests.support.namespace import loopback_only, scratch_variables
from tests.support.package import LocalPackage
from tests.support.programs import require

pytestmark = pytest.mark.slow


@pytest.mark.timeout(120)
def test_a_low_limit_of_descriptors_does_not_bound_the_connections(world):
    world.program = ["sh", "-c", 'ulimit -S -n 64 && exec "$@"', "sh", *world.program]
    served = world.configure({"kid": world.child("kid")}).serve_http()
    with contextlib.ExitStack() as idle:
        for _ in range(100):
            idle.enter_context(socket.create_connection(("127.0.0.1", urlsplit(served.address).port)))
        assert httpx2.get(f"{served.address}/health", timeout=60, trust_env=False).is_success
        assert text(served.connect().call("kid_echo", {"text": "hello"})) == "hello"


def test_a_server_installed_in_an_odd_home_runs_without_a_network(world):
    home = world.folder.joinpath("Zoë Łoś 山田", *["a long name " * 4 + "of a folder"] * 5)
    world.env |= {"GATEWAY_HOME": str(home), "PYTHONIOENCODING": "ascii"}
    world.configure({"kid": LocalPackage(world.folder / "package").entry})
    world.config.write_bytes(world.config.read_bytes().replace(b"\n", b"\r\n"))
    world.run("servers", "install", "kid", "--yes")
    with loopback_only():
        assert text(world.attach().call("kid_echo", {"text": "山"})) == "山"
        assert world.daemon_pid()
        assert "山" in json.dumps(world.json("tools", "call", "kid.echo", "text=山"), ensure_ascii=False)


@pytest.fixture
def company_site(world):
    """A site whose certificate only the system's store vouches for. The gateway alone sees that store."""
    store, site_file = world.project("store"), world.folder / "site.pem"
    _write_certificates(store / "ca-certificates.crt", site_file)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(site_file)
    with_store = 'mount --bind "$0" /etc/ssl/certs && exec "$@"'
    world.program = [require("unshare", "install util-linux"), "-m", "sh", "-c", with_store, str(store), *world.program]
    world.env = scratch_variables(world.folder / "user") | {"GATEWAY_HOME": str(world.home)}
    with loopback_only(), Site(tls) as site:
        yield site


@pytest.mark.parametrize(("kind", "variable"), [("pypi", "UV_INDEX_URL"), ("npm", "NPM_CONFIG_REGISTRY")])
def test_installers_trust_the_systems_certificates(world, company_site, kind, variable):
    world.env |= {variable: f"{company_site.origin}/", "NPM_CONFIG_FETCH_RETRIES": "0"}
    world.configure({"kid": {"package": f"{kind}:kid"}})
    command = [*world.program, "servers", "install", "kid", "--yes"]
    done = subprocess.run(command, env=world.env, capture_output=True, text=True)
    assert "/kid" in [path.rstrip("/") for path in company_site.paths], done.stderr


def test_bundled_servers_trust_the_systems_certificates(world, company_site):
    entry = {"command": sys.executable, "args": ["-m", "gateway_http"], "config": {"allow_localhost": True}}
    client = world.configure({"web": entry}).connect()
    assert "Welcome" in text(client.call("web_get", {"url": company_site.add("/", "Welcome")}))


def test_the_models_download_trusts_the_systems_certificates(world, company_site):
    world.env["HF_ENDPOINT"] = company_site.origin
    done = world.configure({"kid": world.child("kid")}, search={}).run("tools", "search", "anything")
    assert any(path.startswith("/api/models/") for path in company_site.paths), done.stderr


def _write_certificates(authority_file, site_file):
    authority_key, site_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, now, pem = x509.Name.from_rfc4514_string("CN=Company"), datetime.now(UTC), serialization.Encoding.PEM

    def signed(name, key, *extensions):
        subject, serial = x509.Name.from_rfc4514_string(name), x509.random_serial_number()
        builder = x509.CertificateBuilder(issuer, subject, key, serial, now - timedelta(1), now + timedelta(1))
        for extension in (*extensions, x509.SubjectKeyIdentifier.from_public_key(key)):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(pem)

    signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
    public = authority_key.public_key()
    authority_file.write_bytes(signed("CN=Company", public, x509.BasicConstraints(True, None), signs_certificates))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    site = signed("CN=Site", site_key.public_key(), address, x509.AuthorityKeyIdentifier.from_issuer_public_key(public))
    private = site_key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    site_file.write_bytes(private + site)
