"""Following a field's path through nested Arrow arrays. A step is a key, or `None` for `[]`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

Steps = Sequence[str | None]
Change = Callable[[Any], Any]


def type_at(kind: Any, steps: Steps) -> Any:
    """The type at the end of a path, or `None` if the path leads nowhere."""
    for step in steps:
        if step is None and _is_list(kind):
            kind = kind.value_type
        elif step is not None and pa.types.is_struct(kind) and kind.get_field_index(step) >= 0:
            kind = kind.field(step).type
        else:
            return None
    return kind


def leaf_paths(kind: Any, path: str = "") -> Iterator[str]:
    if pa.types.is_struct(kind):
        for field in kind:
            yield from leaf_paths(field.type, f"{path}.{field.name}" if path else field.name)
    elif _is_list(kind):
        yield from leaf_paths(kind.value_type, f"{path}[]")
    else:
        yield path


def leaves(records: Any, steps: Steps) -> tuple[Any, Any]:
    """The values at the end of a path, and the row that each is from."""
    values, rows = records, pa.array(range(len(records)), pa.int64())
    for step in steps:
        if step is None:
            # Null lists may own values, which `flatten` leaves out.
            values, rows = values.drop_null(), rows.filter(values.is_valid())
            values, rows = values.flatten(), rows.take(pc.list_parent_indices(values))
        else:
            values = pc.struct_field(values, [step])
    return values, rows


def replace(array: Any, steps: Steps, change: Change) -> Any:
    """`array` with `change` applied to the array at the end of a path."""
    if not steps:
        return change(array)
    if steps[0] is None:
        values = replace(array.values, steps[1:], change)
        kind = array.type
        if values.type != kind.value_type:
            item = kind.value_field.with_type(values.type)
            kind = pa.list_(item, kind.list_size) if hasattr(kind, "list_size") else _LIST_TYPES[type(kind)](item)
        buffers = array.buffers()[: kind.num_buffers]
        return pa.Array.from_buffers(kind, len(array), buffers, offset=array.offset, children=[values])
    fields, children = _members(array)
    place = array.type.get_field_index(steps[0])
    children[place] = replace(children[place], steps[1:], change)
    fields[place] = fields[place].with_type(children[place].type)
    return pa.StructArray.from_arrays(children, fields=fields, mask=array.is_null())


def add_beside(records: Any, steps: Steps, name: str, change: Change) -> Any:
    """`records` with a field `name` after the last key of a path. It holds `change` of that path's values."""
    last = max(place for place, step in enumerate(steps) if step is not None)

    def add(owner: Any) -> Any:
        if owner.type.get_all_field_indices(name):
            raise ValueError(f'the name "{name}" is taken, by the record itself or for another --field beside this')
        fields, children = _members(owner)
        place = owner.type.get_field_index(steps[last])
        children.insert(place + 1, replace(children[place], steps[last + 1 :], change))
        fields.insert(place + 1, pa.field(name, children[place + 1].type))
        return pa.StructArray.from_arrays(children, fields=fields, mask=owner.is_null())

    return replace(records, steps[:last], add)


_LIST_TYPES = {
    pa.ListType: pa.list_,
    pa.LargeListType: pa.large_list,
    pa.ListViewType: pa.list_view,
    pa.LargeListViewType: pa.large_list_view,
}


def _is_list(kind: Any) -> bool:
    return type(kind) in _LIST_TYPES or isinstance(kind, pa.FixedSizeListType)


def _members(array: Any) -> tuple[list[Any], list[Any]]:
    return list(array.type), [array.field(place) for place in range(array.type.num_fields)]
