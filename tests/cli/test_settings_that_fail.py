"""`doctor` and `download` name a setting that stops them. No request leaves this computer."""

import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import command, free_port


@pytest.mark.parametrize("name", ["doctor", "download"])
@pytest.mark.parametrize(
    ("variable", "value"),
    [("SSL_CERT_FILE", "gone/ca.pem"), ("HTTPS_PROXY", "socks://me:secret@127.0.0.1:9"), ("ALL_PROXY", "http://[::1")],
)
def test_a_bad_setting_is_named(tmp_path, name, variable, value):
    url = f"http://127.0.0.2:{free_port()}"  # on loopback, but not known as such, so the proxy applies
    settings = {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": url, "HF_ENDPOINT": url, "AGENTLAB_HOME": str(tmp_path)}
    done = command(name, **settings, **{variable: value, variable.lower(): value})
    assert done.returncode == 1 and variable in done.stdout
    assert "Traceback" not in done.stdout and "secret" not in done.stdout


def test_doctor_names_what_a_dot_env_file_does_not_set(tmp_path):
    (tmp_path / ".env").write_text("export OPENAI_API_KEY=sk-secret\n# OPENAI_BASE_URL=x\nOTHER=1\n", encoding="utf-8")
    said = command("doctor", cwd=tmp_path).stdout
    assert "not in force: OPENAI_API_KEY." in said and "sk-secret" not in said


@pytest.mark.parametrize("name", ["doctor", "download"])
def test_an_untrusted_certificate_is_named(tmp_path, name):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        settings = {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": url, "HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0"}
        done = command(name, **settings, AGENTLAB_HOME=str(tmp_path), HF_HOME=str(tmp_path))
        server.shutdown()
    assert done.returncode == 1 and "certificate" in done.stdout and "SSL_CERT_FILE" in done.stdout
