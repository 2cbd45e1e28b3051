"""Settings that make every request fail before it is sent. The libraries' own errors do not name them."""

import os
import ssl
import urllib.request

import httpx2

from agentlab.errors import UserError


def check_settings() -> None:
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            ssl.create_default_context(cafile=file)
        except OSError:
            raise UserError(
                f"SSL_CERT_FILE is {file}, which is not a file of certificates. Correct or unset it."
            ) from None
    for scheme, url in urllib.request.getproxies().items():
        try:
            if scheme in ("http", "https", "all"):
                httpx2.HTTPTransport(proxy=url if "://" in url else f"http://{url}", verify=False)
        except (ValueError, ImportError, httpx2.InvalidURL):  # the error would quote the proxy's password
            raise UserError(
                f"{scheme.upper()}_PROXY (or {scheme}_proxy) is unusable. Unset it, or write it as http://HOST:PORT. "
                'A socks5:// proxy needs: pip install "httpx2[socks]"'
            ) from None
