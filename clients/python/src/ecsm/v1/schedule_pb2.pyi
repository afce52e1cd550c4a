from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODE_UNSPECIFIED: _ClassVar[Mode]
    MODE_AUTO: _ClassVar[Mode]
    MODE_LATENCY: _ClassVar[Mode]
    MODE_THROUGHPUT: _ClassVar[Mode]

class Strategy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STRATEGY_UNSPECIFIED: _ClassVar[Strategy]
    STRATEGY_SEQUENTIAL: _ClassVar[Strategy]
    STRATEGY_LANES: _ClassVar[Strategy]
    STRATEGY_PRODUCER_ADDITION: _ClassVar[Strategy]
    STRATEGY_PARTITION: _ClassVar[Strategy]
    STRATEGY_HALVE_AND_ADD: _ClassVar[Strategy]
    STRATEGY_PRODUCER_HALVING: _ClassVar[Strategy]
    STRATEGY_DOUBLE_HALVE: _ClassVar[Strategy]
    STRATEGY_FOUR_THREAD: _ClassVar[Strategy]
    STRATEGY_TWO_WAY: _ClassVar[Strategy]
MODE_UNSPECIFIED: Mode
MODE_AUTO: Mode
MODE_LATENCY: Mode
MODE_THROUGHPUT: Mode
STRATEGY_UNSPECIFIED: Strategy
STRATEGY_SEQUENTIAL: Strategy
STRATEGY_LANES: Strategy
STRATEGY_PRODUCER_ADDITION: Strategy
STRATEGY_PARTITION: Strategy
STRATEGY_HALVE_AND_ADD: Strategy
STRATEGY_PRODUCER_HALVING: Strategy
STRATEGY_DOUBLE_HALVE: Strategy
STRATEGY_FOUR_THREAD: Strategy
STRATEGY_TWO_WAY: Strategy

class Schedule(_message.Message):
    __slots__ = ("mode", "strategy", "threads")
    MODE_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    mode: Mode
    strategy: Strategy
    threads: int
    def __init__(self, mode: _Optional[_Union[Mode, str]] = ..., strategy: _Optional[_Union[Strategy, str]] = ..., threads: _Optional[int] = ...) -> None: ...

class Execution(_message.Message):
    __slots__ = ("strategy", "threads", "batch_size", "queue_micros", "compute_micros", "mode")
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    QUEUE_MICROS_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_MICROS_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    strategy: Strategy
    threads: int
    batch_size: int
    queue_micros: int
    compute_micros: int
    mode: Mode
    def __init__(self, strategy: _Optional[_Union[Strategy, str]] = ..., threads: _Optional[int] = ..., batch_size: _Optional[int] = ..., queue_micros: _Optional[int] = ..., compute_micros: _Optional[int] = ..., mode: _Optional[_Union[Mode, str]] = ...) -> None: ...
