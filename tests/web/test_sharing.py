"""`--host`, TLS and a reverse proxy, from end to end. Everything listens on 127.0.0.1 alone."""

import json
import os
import socket
import ssl
import subprocess
from pathlib import Path

import httpx2
import pytest

from actboost import ActboostError, Project
from actboost.web.exposure import Exposure


# `Exposure` only judges its settings. It opens no socket and looks up no name.
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"host": "192.0.2.1"}, "without TLS"),
        ({"public_url": "http://label.example.org"}, "without TLS"),
        ({"public_url": "https://label.example.org"}, "needs TLS"),
        ({"behind_proxy": True}, "the proxy's address"),
        ({"host": "::", "no_tls": True}, "every address"),
        ({"public_url": "https://example.org/label", "behind_proxy": True}, "no path"),
        ({"ssl_certfile": Path("missing.pem")}, "a file is missing"),
    ],
)
def test_unsafe_or_incomplete_settings_are_refused(settings, message):
    with pytest.raises(ActboostError, match=message):
        Exposure(**settings)


def test_a_proxy_may_keep_or_replace_the_host():
    origins = Exposure(public_url="https://Label.example.org:443/", behind_proxy=True).origins(80)
    assert origins["label.example.org"] == {"https://label.example.org"}
    assert origins["127.0.0.1"] == {"http://127.0.0.1", "https://label.example.org"}
    assert Exposure("192.0.2.1", no_tls=True).address(81) == "http://192.0.2.1:81"


@pytest.fixture
def certificate(tmp_path, program):
    """A certificate for 127.0.0.1, and its key."""
    files = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    make = [program("openssl"), *request.split(), "-out", files[0], "-keyout", files[1]]
    subprocess.run(make, check=True, capture_output=True)
    return files


@pytest.fixture
def caddy(tmp_path, certificate, program):
    """Serve HTTPS on one port and pass requests on to another. Nothing else is turned on."""
    running = []

    def start(port, upstream):
        proxy = {"handler": "reverse_proxy", "upstreams": [{"dial": f"127.0.0.1:{upstream}"}]}
        server = {
            "listen": [f"127.0.0.1:{port}"],
            "protocols": ["h1", "h2"],
            "automatic_https": {"disable": True},
            "tls_connection_policies": [{"default_sni": "127.0.0.1"}],
            "routes": [{"handle": [proxy]}],
        }
        files = [dict(zip(("certificate", "key"), map(str, certificate), strict=True))]
        config = {
            "admin": {"disabled": True, "config": {"persist": False}},
            "apps": {
                "http": {"servers": {"page": server}},
                "tls": {"certificates": {"load_files": files}, "disable_ocsp_stapling": True},
            },
        }
        (tmp_path / "caddy.json").write_text(json.dumps(config))
        homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
        run = [program("caddy"), "run", "--config", tmp_path / "caddy.json"]
        process = subprocess.Popen(run, stderr=subprocess.PIPE, text=True, env=os.environ | homes)
        running.append(process)
        assert any("serving initial configuration" in line for line in process.stderr)

    yield start
    for process in running:
        process.kill()
        process.communicate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("tls_by", ["actboost", "proxy"])
def test_the_owner_and_an_invited_person_label_over_tls(
    tls_by, project, certificate, caddy, command, browser, person_at
):
    earlier = project.team().invite("ann").partition("token=")[2]
    port = free_port()
    origin = f"https://127.0.0.1:{port}"
    if tls_by == "proxy":
        caddy(port, (port := free_port()))
        flags = ["--behind-proxy", "--public-url", origin]
    else:
        flags = ["--ssl-certfile", certificate[0], "--ssl-keyfile", certificate[1]]
    _, address = command(project.path, port, flags=["--host", "127.0.0.1", *flags])
    assert address.startswith(f"{origin}/?token=")

    # The browser is not told of the certificate, so this client checks it.
    trust = ssl.create_default_context(cafile=certificate[0])
    with httpx2.Client(verify=trust, trust_env=False, timeout=60) as http:
        url, own = f"{origin}/api/project", {"Authorization": f"Bearer {earlier}"}
        assert http.get(url, headers=own | {"Origin": origin}).json()["labeller"] == "ann"
        assert http.get(url).status_code == 403
        for header in ({"Origin": origin.replace("https", "http")}, {"Host": "other"}):
            assert http.get(url, headers=own | header).status_code == 403

    link = Project(project.path).team().invite("bob")
    assert link.startswith(origin)
    with browser.new_context(ignore_https_errors=True) as context:
        for url in (address, link):
            person = person_at(context.new_page())
            person.page.goto(url)
            person.label()
            person.sees_status("Saved")
    answers = project.answers()
    assert answers.height == 2 and "bob" in answers["who"]
