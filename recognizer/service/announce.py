"""Announcing the service by zeroconf, so that Home Assistant finds it."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

SERVICE = "_wyoming._tcp.local."
_MULTICAST = {socket.AF_INET: "224.0.0.251", socket.AF_INET6: "ff02::fb"}
# Containers' and virtual machines' bridges, and tunnels. A plain br0 is often the real network.
_VIRTUAL = re.compile(
    r"(?i)docker|br-|veth|virbr|vmnet|vbox|cni|flannel|podman|lx[cd]br|hassio"
    r"|u?tun|tap|wg|tailscale|zt"
)


@asynccontextmanager
async def announced(
    host: str, port: int, report: Callable[[str], object], client: str | None = None
) -> AsyncIterator[None]:
    """One address that the service listens on, and never loopback. `client` should reach it."""
    async with AsyncExitStack() as stack:
        if not ipaddress.ip_address(host).is_loopback:
            import zeroconf
            from zeroconf.asyncio import AsyncZeroconf

            try:
                addresses = [await asyncio.to_thread(_address, host, client)]
                announcer = await stack.enter_async_context(AsyncZeroconf(interfaces=addresses))
                name = "recognizer-" + re.sub(r"[^a-zA-Z0-9]+", "-", socket.gethostname())[:40] + f"-{port}"
                service = zeroconf.ServiceInfo(
                    SERVICE, f"{name}.{SERVICE}", port, parsed_addresses=addresses, server=f"{name}.local."
                )
                await announcer.async_register_service(service, allow_name_change=True)
            except (OSError, RuntimeError, zeroconf.Error) as error:
                report(f"warning: not announced by zeroconf ({error!r}); add the service by its address")
        yield


def _address(host: str, client: str | None) -> str:
    """Home Assistant tries only one of the addresses that are announced, so only the best is."""
    import psutil

    if not ipaddress.ip_address(host).is_unspecified:
        return host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    interfaces = {
        each.address.partition("%")[0]: name
        for name, listed in psutil.net_if_addrs().items()
        for each in listed
        if each.family == family
    }
    usable = [
        each
        for each in interfaces
        if not (ip := ipaddress.ip_address(each)).is_loopback and not ip.is_link_local
    ]
    if not usable:
        raise OSError("no network address")
    routed = _source_towards(_MULTICAST[family], family)
    if client and (towards := _source_towards(client, family)) in usable:
        return towards
    return min(usable, key=lambda each: (bool(_VIRTUAL.match(interfaces[each])), each != routed))


def _source_towards(host: str, family: int) -> str:
    """Connecting a datagram socket picks the route, and sends nothing."""
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((host, 5353))
        return str(probe.getsockname()[0])
    return ""
