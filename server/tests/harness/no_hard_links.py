"""Runs a command as on a file system without hard links: link and linkat fail with EPERM."""

import ctypes
import errno
import os
import platform
import struct
import sys

LINK_CALLS = {"x86_64": (86, 265), "aarch64": (37,)}
# From linux/filter.h, linux/seccomp.h and linux/prctl.h.
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x0005_0000, 0x7FFF_0000
SET_SECCOMP, SET_NO_NEW_PRIVS, MODE_FILTER = 22, 38, 2


def forbid_links() -> None:
    steps = [(LOAD, 0, 0, 0)]  # The number of the call.
    for call in LINK_CALLS[platform.machine()]:
        steps += [(JUMP_IF_EQUAL, 0, 1, call), (RETURN, 0, 0, FAIL | errno.EPERM)]
    steps.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) or libc.prctl(SET_SECCOMP, MODE_FILTER, program):
        raise OSError(ctypes.get_errno(), "cannot filter system calls")


if __name__ == "__main__":
    forbid_links()
    os.execvp(sys.argv[1], sys.argv[1:])
