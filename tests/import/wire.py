"""Protobuf's binary form, for files that no framework would write."""


def varint(value):
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def number(tag, value):
    return varint(tag * 8) + varint(value)


def field(tag, content):
    return varint(tag * 8 + 2) + varint(len(content)) + content
