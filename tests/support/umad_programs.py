"""Programs that use a simulated umad device by its system calls. Run one by name, under the preload."""
import errno
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading

REGISTER, ENABLE_PKEY = 0xC01C1B01, 0x1B03
HEADER = "=5I4s4s2s34x"
SA, DIRECTED, GET, GET_TABLE = 0x03, 0x81, 0x01, 0x12
PATIENCE_MS = 60_000


class Device:
    def __init__(self, mad_class: int = DIRECTED, methods: int = 0, number: int = 0, flags: int = 0):
        self.fd = os.open(f"/dev/infiniband/umad{number}", os.O_RDWR | flags)
        fcntl.ioctl(self.fd, ENABLE_PKEY)
        is_sa = mad_class == SA
        fcntl.ioctl(self.fd, REGISTER, struct.pack("=I2Q3B3xBx", 0, methods, 0, is_sa, mad_class, 1 + is_sa, is_sa))

    def write(self, mad: bytes, lid: int = 0xFFFF, timeout_ms: int = PATIENCE_MS) -> None:
        qp = int(mad[1] == SA)
        os.write(self.fd, struct.pack(HEADER, 0, 0, timeout_ms, 0, 0, qp.to_bytes(4), b"", lid.to_bytes(2)) + mad)

    def ask_node(self, tid: int, path: bytes = b"\1", timeout_ms: int = PATIENCE_MS) -> None:
        head = struct.pack(">4B2xBBQH2xI8x2H", 1, DIRECTED, 1, GET, 0, len(path), tid, 0x11, 0, 0xFFFF, 0xFFFF)
        self.write((head.ljust(129, b"\0") + path).ljust(256, b"\0"), timeout_ms=timeout_ms)

    def read_tid(self) -> int:
        message = os.read(self.fd, 64 + 256)
        assert len(message) == 64 + 256 and message[64 + 3] == 0x81
        return int.from_bytes(message[64 + 12:64 + 16])

    def poll(self, timeout_ms: int = PATIENCE_MS) -> bool:
        alone = select.poll()
        alone.register(self.fd, select.POLLIN)
        return bool(alone.poll(timeout_ms))


def failure(call, *arguments) -> int:
    try:
        call(*arguments)
    except OSError as error:
        return error.errno
    return 0


def readiness():
    """Each way of waiting sees a message exactly while there is one, even after libibumad's way was used."""
    def by_select(fd, other, seconds):
        return select.select([fd, other], [], [], seconds)[0]

    def by_poll(fd, other, seconds):
        both = select.poll()
        both.register(fd, select.POLLIN)
        both.register(other, select.POLLIN)
        return [ready for ready, _ in both.poll(1000 * seconds)]

    def by_epoll(fd, other, seconds):
        with select.epoll() as both:
            both.register(fd, select.EPOLLIN)
            both.register(other, select.EPOLLIN)
            return [ready for ready, _ in both.poll(seconds)]

    for wait in by_select, by_poll, by_epoll:
        device, (pipe, feed) = Device(flags=os.O_NONBLOCK), os.pipe()
        assert not device.poll(0)
        device.ask_node(1, b"")
        assert wait(device.fd, pipe, 0) == [device.fd] and device.read_tid() == 1
        for tid in range(2, 400, 2):
            assert wait(device.fd, pipe, 0) == []
            device.ask_node(tid)
            device.ask_node(tid + 1)
            for expected in tid, tid + 1:
                assert wait(device.fd, pipe, 60) == [device.fd] and device.read_tid() == expected
        os.write(feed, b"!")
        assert wait(device.fd, pipe, 60) == [pipe]
        assert failure(device.read_tid) == errno.EAGAIN


def probe():
    """As Omni-Path's tools make it: in InfiniBand's format, and with no time to wait."""
    device = Device(flags=os.O_NONBLOCK)
    device.ask_node(1, b"")
    assert os.read(device.fd, 64 + 256)[64 + 64] == 0x80 and os.listdir("/sys/class/infiniband") == ["hfi1_0"]


def refusals():
    device = Device(methods=1 << GET)
    assert failure(Device, DIRECTED, 1 << GET) == errno.EINVAL
    assert failure(fcntl.ioctl, device.fd, ENABLE_PKEY) == errno.EINVAL
    assert failure(device.ask_node, 1, b"\2") == errno.EINVAL
    assert failure(device.write, bytes([1, DIRECTED]).ljust(257, b"\0")) == errno.EINVAL
    device.ask_node(7, b"\1\77")
    assert failure(device.ask_node, 7) == errno.EINVAL
    device.ask_node(7 + 4096)
    assert failure(os.read, device.fd, 100) == errno.EINVAL
    assert device.read_tid() == 7 + 4096
    device.ask_node(8, b"\1\77", timeout_ms=1)
    notice = os.read(device.fd, 4096)
    assert len(notice) == 64 + 24 and struct.unpack(HEADER, notice[:64])[1] == errno.ETIMEDOUT
    for _ in range(50):
        os.close(device.fd)
        device = Device(methods=1 << GET)


def issm():
    def is_sm():
        with open("/sys/class/infiniband/mlx5_0/ports/1/cap_mask") as file:
            return bool(int(file.read(), 16) & 2)

    path = "/dev/infiniband/issm0"
    holder = os.open(path, os.O_RDWR)
    assert is_sm() and failure(os.open, path, os.O_NONBLOCK) == errno.EAGAIN
    opened = []
    waiter = threading.Thread(target=lambda: opened.append(os.open(path, os.O_RDWR)))
    waiter.start()
    waiter.join(0.05)
    assert not opened
    os.close(holder)
    waiter.join()
    assert is_sm()
    os.close(opened[0])
    assert not is_sm()


def forks_and_copies():
    device = Device()
    if not (child := os.fork()):
        device.ask_node(1)
        os._exit(device.read_tid() != 1)
    assert os.waitpid(child, 0)[1] == 0
    subprocess.run(["true"], check=True, close_fds=True)
    original, device.fd = device.fd, os.dup(device.fd)
    os.close(original)
    device.ask_node(2)
    assert device.read_tid() == 2
    os.closerange(device.fd, device.fd + 1)
    for out, into in [os.pipe() for _ in range(3)]:
        os.write(into, b"plain")
        assert os.read(out, 100) == b"plain"


def threads():
    """Several write and several read one descriptor, and no message is lost or read twice."""
    device, got, each = Device(), [], 3000

    def write(first):
        for tid in range(first, first + each):
            device.ask_node(tid)

    def read():
        got.extend([device.read_tid() for _ in range(each)])

    crew = [threading.Thread(target=read) for _ in range(3)]
    crew += [threading.Thread(target=write, args=[number * each]) for number in range(3)]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in crew:
            step(thread)
    assert sorted(got) == list(range(3 * each)) and not select.select([device.fd], [], [], 0)[0]


def crowd():
    """Neither a client that never reads nor one that is killed in full flow holds up 300 others."""
    deaf = Device()
    for tid in range(5000):
        deaf.ask_node(tid)
    started, start = os.pipe()
    if not (child := os.fork()):
        doomed = Device()
        for tid in range(1 << 31):
            doomed.ask_node(tid)
            if tid == 1000:
                os.write(start, b"!")
    os.read(started, 1)
    os.kill(child, signal.SIGKILL)
    devices = [Device() for _ in range(300)]
    for tid, device in enumerate(devices):
        device.ask_node(tid)
    assert [device.read_tid() for device in devices] == list(range(300))
    assert [deaf.read_tid() for _ in range(5000)] == list(range(5000))


def long_message():
    """Many times the size of the rings, from the port to itself. A manager must have given it LID 1."""
    client, server = Device(SA), Device(SA, 1 << GET_TABLE)
    client.write(bytes([1, SA, 2, GET_TABLE]).ljust(256, b"\0"), 1)
    request, records = os.read(server.fd, 4096)[64:], os.urandom(3_000_001)
    server.write(request[:3] + b"\x92" + request[4:26] + b"\1" + request[27:56] + records, 1, 0)
    assert client.poll()
    head = bytearray(64 + 256)
    with open(client.fd, "rb", buffering=0, closefd=False) as stream:
        assert failure(stream.readinto, head) == errno.ENOSPC
    length = struct.unpack(HEADER, head[:64])[4]
    assert os.read(client.fd, length)[64 + 56:] == records
    assert not client.poll(0)


def split_devices():
    assert failure(Device, DIRECTED, 0, 0) == errno.EPROTONOSUPPORT
    assert failure(Device, SA, 0, 1) == errno.EPROTONOSUPPORT
    assert failure(os.open, "/dev/infiniband/issm0", os.O_RDWR) == errno.ENXIO
    Device(SA, 0, 0)
    device = Device(DIRECTED, 0, 1)
    device.ask_node(1)
    assert device.read_tid() == 1


def no_other_devices():
    assert sorted(os.listdir("/dev/infiniband")) == ["issm0", "umad0"]
    for name in "umad1", "uverbs0", "rdma_cm":
        assert failure(os.open, f"/dev/infiniband/{name}", os.O_RDWR) == errno.ENOENT
    assert failure(socket.socket, socket.AF_NETLINK, socket.SOCK_RAW, 20) == errno.EPROTONOSUPPORT


def outliving_the_simulator():
    device = Device()
    print("attached", flush=True)
    assert failure(device.read_tid) == errno.EIO


if __name__ == "__main__":
    globals()[sys.argv[1]]()
