"""Slow and dead links on the loopback interface."""

import asyncio
import contextlib
import socket
import threading
from dataclasses import dataclass


@dataclass
class Traffic:
    sent: int = 0  # By clients, in bytes.
    received: int = 0
    round_trips: int = 0  # How often a client spoke after the server had.
    connections: int = 0
    most_open: int = 0


class Proxy:
    """Forwards its `port` to a loopback port.

    `round_trip` is in seconds, and connecting takes one too. `bandwidth` is in bytes a second, for
    each connection and direction. `take()` returns the traffic since it was last called.
    """

    host = "127.0.0.1"

    def __init__(self, target_port, round_trip=0.0, bandwidth=None):
        self.round_trip, self.bandwidth = round_trip, bandwidth
        self.open = 0
        self._target_port = target_port
        self._traffic = Traffic()
        self._loop = asyncio.new_event_loop()
        self._listeners = []
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.port = self.add_port()

    def add_port(self):
        """Another way in, which a client takes for another server."""
        listener = self._call(asyncio.start_server(self._serve, self.host, 0, backlog=512))
        self._listeners.append(listener)
        return listener.sockets[0].getsockname()[1]

    def take(self):
        traffic, self._traffic = self._traffic, Traffic(most_open=self.open)
        return traffic

    def close(self):
        async def stop():
            for listener in self._listeners:
                self._loop.remove_reader(listener.sockets[0])
            for _ in range(5):  # A connection that was just accepted reaches `_serve` by then.
                await asyncio.sleep(0)
            for listener in self._listeners:
                listener.close()
            while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                await asyncio.sleep(0)  # Transports close their sockets one turn later.

        self._call(stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _serve(self, from_client, to_client):
        self.open += 1
        self._traffic.connections += 1
        self._traffic.most_open = max(self._traffic.most_open, self.open)
        server_spoke = True

        def count_request(size):
            nonlocal server_spoke
            self._traffic.sent += size
            self._traffic.round_trips += server_spoke
            server_spoke = False

        def count_reply(size):
            nonlocal server_spoke
            self._traffic.received += size
            server_spoke = True

        with contextlib.ExitStack() as stack, contextlib.suppress(OSError, asyncio.CancelledError):
            stack.callback(self._closed)
            stack.callback(to_client.transport.abort)
            await asyncio.sleep(self.round_trip * 1.5)
            from_server, to_server = await asyncio.open_connection(self.host, self._target_port)
            stack.callback(to_server.transport.abort)
            await asyncio.gather(
                self._carry(from_client, to_server, count_request),
                self._carry(from_server, to_client, count_reply),
            )

    def _closed(self):
        self.open -= 1

    async def _carry(self, reader, writer, count):
        loop, line_free_at = self._loop, 0.0

        def deliver(data):
            if not writer.is_closing():
                writer.write(data) if data else writer.close()

        data = True
        while data:
            try:
                data = await reader.read(1 << 16)
            except OSError:
                data = b""
            if data:
                count(len(data))
            # Strictly later than the piece before: timers with equal times fire in any order.
            line_free_at = max(line_free_at + 1e-6, loop.time())
            line_free_at += len(data) / self.bandwidth if self.bandwidth else 0
            loop.call_at(line_free_at + self.round_trip / 2, deliver, data)
        await asyncio.sleep(line_free_at + self.round_trip / 2 - loop.time() + 0.001)


class SilentServer:
    """Takes connections and never says a word."""

    host = "127.0.0.1"

    def __init__(self):
        self._socket = socket.create_server((self.host, 0), backlog=512)
        self.port = self._socket.getsockname()[1]

    def close(self):
        self._socket.close()
