"""`doctor` and `download` name a setting that stops them. No request leaves this computer."""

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
