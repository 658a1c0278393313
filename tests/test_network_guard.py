"""The guard is asked about connections, and none is made: `sys.audit` only calls the hooks."""

import subprocess
import sys
from types import SimpleNamespace

import loopback_only
import pytest
from huggingface_hub.utils import httpx
from loopback_only import RefusedConnection, check_request, check_socket_event, guarded

ELSEWHERE = "192.0.2.1"  # reserved for documentation
BACKBONE = "https://huggingface.co/facebook/dinov2-small/resolve/main/model.safetensors"


@pytest.mark.parametrize("host", [ELSEWHERE, "2001:db8::1", "example.invalid", "huggingface.co"])
def test_other_hosts_are_refused(host, refusals):
    for event in ("socket.connect", "socket.sendto"):
        with pytest.raises(RefusedConnection):
            check_socket_event(event, (None, (host, 443)))
    with pytest.raises(RefusedConnection):
        check_socket_event("socket.getaddrinfo", (host, 443))
    assert refusals() == [host] * 3


def test_loopback_and_the_named_models_pass(refusals):
    for address in [("127.0.0.1", 80), ("::1", 80), ("localhost", 80), "a/unix/socket"]:
        check_socket_event("socket.connect", (None, address))
    assert not check_request("POST", "http://127.0.0.1:8000/api/repos/create")
    assert check_request("GET", BACKBONE)
    assert check_request("GET", "https://huggingface.co/api/models/google-bert/bert-base-uncased")
    assert refusals() == []


@pytest.mark.parametrize(
    ("method", "url"),
    [
        ("GET", BACKBONE.replace("small", "small-other")),
        ("GET", BACKBONE.replace("huggingface.co", "example.invalid")),
        ("POST", BACKBONE),
        ("POST", "https://huggingface.co/api/repos/create"),
    ],
)
def test_other_requests_are_refused(method, url, refusals):
    with pytest.raises(RefusedConnection):
        check_request(method, url)
    assert len(refusals()) == 1


def test_a_download_may_connect_and_follow_its_redirect(refusals, monkeypatch):
    monkeypatch.setattr(loopback_only, "_storage_hosts", set())
    storage = "https://storage.invalid/blob"

    def pretend_to_send(_, request):
        check_socket_event("socket.connect", (None, (ELSEWHERE, 443)))
        return SimpleNamespace(headers={"location": storage})

    guarded(pretend_to_send)(None, SimpleNamespace(method="HEAD", url=BACKBONE))
    assert check_request("GET", storage)
    with pytest.raises(RefusedConnection):
        check_socket_event("socket.connect", (None, (ELSEWHERE, 443)))
    assert refusals() == [ELSEWHERE]


def test_the_guard_is_on_here_and_in_subprocesses(refusals):
    assert httpx.HTTPTransport.handle_request.__module__ == "loopback_only"
    with pytest.raises(RefusedConnection):
        sys.audit("socket.connect", None, (ELSEWHERE, 443))
    script = f"import sys; sys.audit('socket.connect', None, ({ELSEWHERE!r}, 443))"
    assert (
        "RefusedConnection"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )
    assert refusals() == [ELSEWHERE] * 2
