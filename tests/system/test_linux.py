"""What only Linux has is named in one module."""

import re
from pathlib import Path

import pbconform

PACKAGE = Path(pbconform.__file__).parent
LINUX_ONLY = re.compile(
    r"""["']/(proc|sys|dev/shm)\b|\b(os|socket|select|mmap)\.(O_PATH|O_TMPFILE|SOCK_SEQPACKET"""
    r"|MSG_CMSG_CLOEXEC|MSG_NOSIGNAL|SO_PEERCRED|MADV_|memfd_|pidfd_|eventfd|epoll|sched_.etaff)"
)


def test_linux_only_names_stay_in_their_module():
    found = {
        str(file.relative_to(PACKAGE))
        for file in PACKAGE.rglob("*.py")
        if LINUX_ONLY.search(file.read_text()) and not file.is_relative_to(PACKAGE / "data")
    }
    # A stand-in's model runs in Triton's own stub, which cannot import pbconform.
    assert found == {"system/linux.py", "api/stand_in_model.py"}
