"""Generated stubs with the settings of docs/operations.md. See test_examples.py."""

import os
import re
import select
import sys
from pathlib import Path

import grpc

from ecsm.v1.crypto_service_pb2 import GenerateKeyRequest
from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub

page = Path("docs/operations.md").read_text()
options = [(name, int(value)) for name, value in re.findall(r"`(grpc\.[\w.]+)=(\d+)`", page)]
options.append(("grpc.service_config", re.search(r"^```json\n(.*?)^```", page, re.M | re.S)[1]))
options.append(("grpc.enable_http_proxy", 0))
crypto = CryptoServiceStub(grpc.insecure_channel(os.environ["ECSM_TARGET"], options))

left = 10
while left:
    crypto.GenerateKey(GenerateKeyRequest(curve="CURVE_P256"), timeout=30)
    left -= bool(select.select([sys.stdin], [], [], 0.02)[0])
