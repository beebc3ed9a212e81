"""Clients of the subnet administrator for what no stock program asks. Run one by name, under the preload."""
import os
import struct
import sys
from pathlib import Path

from umad_programs import SA, Device

SET, REPORT, RESPONSE = 0x02, 0x06, 0x80
INFORM_INFO, GUID_INFO = 0x03, 0x30
PORT = Path("/sys/class/infiniband/mlx5_0/ports/1")


def port_number(name: str) -> int:
    return int((PORT / name).read_text(), 16)


def set_record(device: Device, attribute: int, mask: int, record: bytes) -> bytes:
    header = struct.pack(">4B4xQH6x24xQ", 1, SA, 2, SET, attribute, attribute, mask)
    device.write((header + record).ljust(256, b"\0"), port_number("sm_lid"))
    reply = os.read(device.fd, 64 + 256)[64:]
    assert reply[4:6] == b"\0\0"
    return reply[56:]


def take_alias():
    """Asks the manager to choose entry 1 of block 0, and prints it."""
    print(set_record(Device(SA), GUID_INFO, 0b100011, struct.pack(">H", port_number("lid")))[16:24].hex())


def hear_reports():
    """Subscribes to everything, and prints each Report's trap and the GUID that it is about."""
    device = Device(SA, 1 << REPORT)
    set_record(device, INFORM_INFO, 0, struct.pack(">16xH4x2B2H5x3s", 0xFFFF, 1, 1, 0xFFFF, 0xFFFF, b"\xff" * 3))
    print("subscribed", flush=True)
    while True:
        report = os.read(device.fd, 64 + 256)[64:]
        device.write(report[:3] + bytes([REPORT | RESPONSE]) + report[4:], port_number("sm_lid"), 0)
        print(int.from_bytes(report[60:62]), report[80:88].hex(), flush=True)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
