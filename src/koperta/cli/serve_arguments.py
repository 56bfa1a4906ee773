"""The arguments of `koperta serve` and `koperta devices`, and those of `koperta demo --web`."""

import argparse
from pathlib import Path

PORT = 8765
DEMO_PORT = 8766


def port(text: str) -> int:
    if not 0 <= int(text) <= 65_535:
        raise ValueError(text)
    return int(text)


def add_listening(command: argparse.ArgumentParser, usual_port: int) -> None:
    add = command.add_argument
    add("--host", metavar="H", help="listen here, with TLS unless it is loopback (the default)")
    add("--port", type=port, metavar="N", help=f"0 takes any free one (default: {usual_port})")
    add("--cert", type=Path, metavar="F", help="your certificate, as PEM (default: make one)")
    add("--key", type=Path, metavar="F", help="its private key")
    add("--public-url", metavar="U", help="where a proxy in front of it is reached")


def add_devices(command: argparse.ArgumentParser) -> None:
    choice = command.add_mutually_exclusive_group()
    choice.add_argument("--revoke", metavar="NAME", help="lock this device out")
    choice.add_argument("--revoke-all", action="store_true", help="lock them all out")
