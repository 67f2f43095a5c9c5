import socket
from functools import partial

import pytest

from nnexp.tracking import server
from nnexp.tracking.location import StoreError


@pytest.mark.skipif(not hasattr(socket, "SO_REUSEPORT"), reason="ports cannot be shared")
def test_port_that_answers_is_taken_even_if_it_can_be_bound(monkeypatch):
    """As AirPlay's port is on a Mac."""
    monkeypatch.setattr(socket, "create_server", partial(socket.create_server, reuse_port=True))
    with socket.create_server((server.HOST, 0)) as other_program:
        port = other_program.getsockname()[1]
        monkeypatch.setattr(server, "USUAL_PORT", port)
        assert server._free_port(None) != port
        with pytest.raises(StoreError, match=f"Port {port} is in use"):
            server._free_port(port)
    assert server._free_port(None) == port
