"""Announcing the service by zeroconf, so that Home Assistant finds it."""

import ipaddress
import re
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

SERVICE = "_wyoming._tcp.local."


@asynccontextmanager
async def announced(host: str, port: int, report: Callable[[str], object]) -> AsyncIterator[None]:
    """Only on the interfaces that the service listens on, and never for loopback."""
    async with AsyncExitStack() as stack:
        if not ipaddress.ip_address(host).is_loopback:
            import zeroconf
            from zeroconf.asyncio import AsyncZeroconf

            try:
                addresses = _addresses(host)
                announcer = await stack.enter_async_context(AsyncZeroconf(interfaces=addresses))
                name = "recognizer-" + re.sub(r"[^a-zA-Z0-9]+", "-", socket.gethostname())[:40] + f"-{port}"
                service = zeroconf.ServiceInfo(
                    SERVICE, f"{name}.{SERVICE}", port, parsed_addresses=addresses, server=f"{name}.local."
                )
                await announcer.async_register_service(service, allow_name_change=True)
            except (OSError, RuntimeError, zeroconf.Error) as error:
                report(f"warning: not announced by zeroconf ({error!r}); add the service by its address")
        yield


def _addresses(host: str) -> list[str]:
    import psutil

    if not ipaddress.ip_address(host).is_unspecified:
        return [host]
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    found = (
        each.address for listed in psutil.net_if_addrs().values() for each in listed if each.family == family
    )
    return [address.partition("%")[0] for address in found if not ipaddress.ip_address(address).is_loopback]
