"""Tables of random nested types, and the many ways to store one."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

PIECES = ["<|end|>", "<m>", "<|<m>end|>", "<", "a", " ", "é", "界😀", "plain text"]
TEXT_TYPES = [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int16(), pa.string())]


def random_type(rng, depth=0):
    choice = rng.randrange(12 if depth < 3 else 6)
    if choice < 4:
        return TEXT_TYPES[choice]
    if choice < 6:
        return rng.choice([pa.int64(), pa.bool_(), pa.float32(), pa.null(), pa.binary(), pa.large_binary()])
    inner = random_type(rng, depth + 1)
    others = [pa.list_(inner), pa.large_list(inner), pa.list_(inner, 2), pa.map_(pa.string(), inner)]
    return others[choice - 6] if choice < 10 else pa.struct({"x": inner, "y": random_type(rng, depth + 1)})


def random_value(rng, kind, pieces):
    if pa.types.is_null(kind) or (rng.random() < 0.15 and not pa.types.is_fixed_size_list(kind)):
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(rng, field.type, pieces) for field in kind}
    if pa.types.is_map(kind):
        keys = [f"{at}{rng.choice(pieces)}" for at in range(rng.randrange(3))]
        return [(key, random_value(rng, kind.item_type, pieces)) for key in keys]
    if pa.types.is_nested(kind):
        return [random_value(rng, kind.value_type, pieces) for _ in range(getattr(kind, "list_size", rng.randrange(4)))]
    if pa.types.is_primitive(kind):
        return rng.random() < 0.5 if pa.types.is_boolean(kind) else rng.randrange(100)
    return "".join(rng.choices(pieces, k=rng.randrange(4)))


def random_table(rng):
    """Some have tokens in most rows, and some in few or none."""
    rows, share = rng.choice([1, 5, 40, 150]), rng.choice([0, 0.05, 0.7])
    columns = {}
    for name in "abc"[: rng.randint(1, 3)]:
        kind = random_type(rng)
        values = [random_value(rng, kind, PIECES if rng.random() < share else PIECES[3:]) for _ in range(rows)]
        columns[name] = pa.array(values, kind)
    # The rows that a slice leaves out stay in the dictionaries and in the buffers of views.
    return pa.table(columns).slice(rng.randrange(min(rows, 3)))


def as_parquet(rng, table):
    encoding = rng.choice([None, None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
    pq.write_table(table, sink := io.BytesIO())
    texts = [column.path for column in pq.ParquetFile(sink).schema if column.physical_type == "BYTE_ARRAY"]
    pq.write_table(
        table,
        sink := io.BytesIO(),
        compression=rng.choice(["none", "none", "snappy", "zstd", "gzip", "lz4", "brotli"]),
        row_group_size=rng.choice([7, 1000]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        data_page_size=rng.choice([1, 1 << 20]),
        write_batch_size=rng.choice([3, 1024]),
        write_page_index=rng.random() < 0.5,
        use_dictionary=not encoding,
        dictionary_pagesize_limit=rng.choice([40, 1 << 20]),
        column_encoding=encoding and dict.fromkeys(texts, encoding),
    )
    return sink.getvalue()


def as_arrow(rng, table):
    options = pa.ipc.IpcWriteOptions(compression=rng.choice([None, None, "zstd", "lz4"]))
    with rng.choice([pa.ipc.new_file, pa.ipc.new_stream])(sink := io.BytesIO(), table.schema, options=options) as out:
        out.write_table(table, rng.choice([7, 1000]))
    return sink.getvalue()


def read_table(data):
    if data.startswith(b"PAR1"):
        return pq.ParquetFile(io.BytesIO(data)).read(use_threads=False)
    return (pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream)(data).read_all()
