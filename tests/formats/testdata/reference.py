"""Apache's Avro, Google's Protobuf and Confluent's framing, as the other side of the tests.

    reference.py write   prints reference.json: what they write, and the documents that it stands for
    reference.py check   reads the same form, with our bytes, and requires the same values from them
"""

import importlib
import io
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, getcontext
from importlib.resources import files
from pathlib import Path
from typing import Any

import avro.io
import avro.schema
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from grpc_tools import protoc

HERE = Path(__file__).parent


@dataclass
class Case:
    plugin: str
    document: str
    value: Any
    wire: bytes
    read: Callable[[bytes], Any]


def avro_case(plugin: str, writer: str, reader: str, value: dict[str, Any], document: str) -> Case:
    written, wanted = (avro.schema.parse((HERE / name).read_text()) for name in (writer, reader))
    wire = io.BytesIO()
    avro.io.DatumWriter(written).write(value, avro.io.BinaryEncoder(wire))

    def read(data: bytes, schema: avro.schema.Schema = wanted) -> Any:
        return avro.io.DatumReader(schema, wanted).read(avro.io.BinaryDecoder(io.BytesIO(data)))

    if writer == reader:
        return Case(plugin, document, value, wire.getvalue(), read)
    framed = b"\0\0\0\0\2" + wire.getvalue()
    return Case(plugin, document, read(wire.getvalue(), written), framed, lambda data: read(data[5:]))


def avro_cases() -> Iterator[Case]:
    getcontext().prec = 50
    token = "123e4567-e89b-12d3-a456-426614174000"
    first = dict(
        id=2**63 - 1, count=-(2**31), paid=True, weight=1.5, score=0.1, note="é🦊", blob=b"\0\xff", hash=b"ab",
        state="SENT", tags=["a", ""], stock={"z": 1, "a": -1}, price=Decimal("12345678901234567890123456789012345678.90"),
        rate=Decimal("-0.0500"), token=token, day=date(2024, 2, 29), opens=time(9, 30, 0, 250000),
        placed=datetime(2023, 11, 14, 22, 13, 20, 123000, UTC), seen=datetime(2001, 9, 9, 1, 46, 40, 7, UTC),
        payment={"iban": "X", "check": b"cd"}, parts={"n": 1, "next": {"n": 2, "next": None}},
    )
    yield avro_case("bare-avro", "order.avsc", "order.avsc", first, (
        '{"id":9223372036854775807,"count":-2147483648,"paid":true,"weight":1.5,"score":0.1,"note":"é🦊","blob":"AP8=",'
        '"hash":"YWI=","state":"SENT","tags":["a",""],"stock":{"z":1,"a":-1},'
        f'"price":12345678901234567890123456789012345678.90,"rate":-0.0500,"token":"{token}","day":"2024-02-29",'
        '"opens":"09:30:00.250","placed":"2023-11-14T22:13:20.123Z","seen":"2001-09-09T01:46:40.000007Z",'
        '"payment":{"iban":"X","check":"Y2Q="},"parts":{"n":1,"next":{"n":2,"next":null}}}'
    ))
    second = first | dict(
        id=-(2**63), count=0, paid=False, weight=-2.0, score=1e300, note=None, blob=b"", state="NEW", tags=[], stock={},
        price=Decimal("19.95"), rate=Decimal("0.0000"), day=date(1900, 3, 1), opens=time(0), payment=7, parts=None,
        placed=datetime(1969, 12, 31, 23, 59, 59, 999000, UTC),
    )
    yield avro_case("bare-avro", "order.avsc", "order.avsc", second, (
        '{"id":-9223372036854775808,"count":0,"paid":false,"weight":-2,"score":1e+300,"note":null,"blob":"",'
        f'"hash":"YWI=","state":"NEW","tags":[],"stock":{{}},"price":19.95,"rate":0.0000,"token":"{token}",'
        '"day":"1900-03-01","opens":"00:00:00.000","placed":"1969-12-31T23:59:59.999Z",'
        '"seen":"2001-09-09T01:46:40.000007Z","payment":7,"parts":null}'
    ))
    person = dict(name="Ana", fax=["1", "2"], age=41)
    yield avro_case("evolved-avro", "person-v1.avsc", "person-v2.avsc", person, '{"name":"Ana","age":41,"country":"NZ"}')


def compile_protos() -> Any:
    with tempfile.TemporaryDirectory() as out:
        include = files("grpc_tools") / "_proto"
        if protoc.main(["protoc", f"-I{HERE}", f"-I{include}", f"--python_out={out}", "order.proto", "shop/address.proto"]):
            sys.exit("protoc failed")
        sys.path.insert(0, out)
        return importlib.import_module("order_pb2")


def confluent_case(plugin: str, message: Any, document: str) -> Case:
    context = SerializationContext("topic", MessageField.VALUE)
    registry = SchemaRegistryClient.new_client({"url": "mock://"})
    wire = ProtobufSerializer(type(message), registry)(message, context)
    # The tests' registry has this schema under the id 1.
    return Case(plugin, document, message, b"\0\0\0\0\1" + wire[5:],
                lambda data: ProtobufDeserializer(type(message))(data, context))


def protobuf_cases() -> Iterator[Case]:
    shop = compile_protos()
    full = shop.Order(
        id=-(2**63), change=-1, serial=2**64 - 1, paid=True, weight=0.1, score=0.1, note="", blob=b"\0\xff", state="SENT",
        sizes=[1, -1], names={-7: "é"}, ship_to={"city": "Oslo"}, points=0, rating={"value": 0},
        placed=datetime(1969, 12, 31, 23, 59, 59, 999000, UTC), took=timedelta(seconds=-1.5), extra={"k": [1.5, None, "x", {"b": True}]},
    )
    document = (
        '{"id":-9223372036854775808,"change":-1,"serial":18446744073709551615,"paid":true,"weight":0.1,"score":0.1,'
        '"note":"","blob":"AP8=","state":"SENT","sizes":[1,-1],"names":{"-7":"é"},"ship_to":{"city":"Oslo"},"points":0,'
        '"placed":"1969-12-31T23:59:59.999Z","took":"-1.500s","rating":0,"extra":{"k":[1.5,null,"x",{"b":true}]}}'
    )
    empty = '{"id":0,"change":0,"serial":0,"paid":false,"weight":0,"score":0,"blob":"","state":"NEW","sizes":[],"names":{}}'
    yield Case("bare-protobuf", document, full, full.SerializeToString(), shop.Order.FromString)
    yield Case("bare-protobuf", empty, shop.Order(), b"", shop.Order.FromString)
    yield confluent_case("first-message", full, document)
    yield confluent_case("second-message", shop.Refund(order=5), '{"order":5}')
    yield confluent_case("nested-message", shop.Refund.Line(n=3), '{"n":3}')


def main() -> None:
    cases = [*avro_cases(), *protobuf_cases()]
    if sys.argv[1:] == ["write"]:
        written = [{"plugin": case.plugin, "document": case.document, "hex": case.wire.hex()} for case in cases]
        print(json.dumps(written, indent=1, ensure_ascii=False))
        return
    for case, ours in zip(cases, json.load(sys.stdin), strict=True):
        if (got := case.read(bytes.fromhex(ours["hex"]))) != case.value:
            sys.exit(f"{case.plugin}: read {got!r}, want {case.value!r}")


main()
