"""Writes the modules of the Python package that follow from the C headers.

    generate.py INCLUDE_FOLDER PACKAGE_FOLDER

_declarations.py is what cffi needs to call the libraries, types.py has the enums and the structs
that calls give back, and vision.py has a function for each single call on an image.
"""

import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import cffi

HEADERS = ["ocellus", "diagnose", "io", "objects", "vision", "filters", "features"]
RECORDS = ["oc_device_info", "oc_plan_info", "oc_step_info", "oc_report"]
# Fields that Python gets elsewhere, or not at all.
HIDDEN = {"reserved", "reproduction", "source", "source_bytes", "source_is_binary"}
# By a single call's result: its Python type, and the function that takes it over.
RESULTS = {
    "oc_image": ("Array", "take_image"),
    "oc_tensor": ("Array", "take_tensor"),
    "oc_detections": ("Array", "take_detections"),
    "oc_keypoints": ("Keypoints", "take_keypoints"),
}
# By a pointer among the parameters: its Python type. `_calls.attach_NAME` sets it.
POINTERS = {"element": "ArrayLike | None = None", "cascade": "Cascade"}

TYPES_HEAD = '''"""The enums and the results of the C API. Generated from its headers."""

from dataclasses import dataclass
from typing import Any, Literal

from ._library import choose, ffi, text
'''
VISION_HEAD = '''"""A function for each single call on an image. Generated from the C headers."""

from numpy.typing import ArrayLike

from . import _calls, types
from ._arrays import Array
from ._calls import Cascade as Cascade
from ._calls import Keypoints as Keypoints
from ._calls import match as match
from ._device import Device
from ._images import Image, describe_image
from ._library import ffi, lib, numbers
'''


def read_headers(folder: Path, names: list[str], seen: set[str]) -> str:
    """Their text, each after what it includes, with no preprocessor lines."""
    parts = []
    for name in names:
        if name not in seen:
            seen.add(name)
            text = (folder / "ocellus" / f"{name}.h").read_text(encoding="utf-8")
            parts.append(read_headers(folder, re.findall(r"<ocellus/(\w+)\.h>", text), seen))
            text = re.sub(r"(?s)#ifdef __cplusplus.*?#endif", "", text)
            parts.append(re.sub(r"(?m)^#(.*\\\n)*.*$|OC_API ", "", text))
    return "".join(parts)


def c_name(kind: Any) -> str:
    return str(kind.cname).split()[-1]


def class_name(kind: Any) -> str:
    return c_name(kind).removeprefix("oc_").title().replace("_", "")


def scalar_name(kind: Any) -> str:
    return {"_Bool": "bool", "float": "float", "double": "float"}.get(kind.cname, "int")


def enum_values(kind: Any) -> dict[str, int]:
    """OC_FIT_CROP is "crop"."""
    names = [name for _, name in sorted(kind.elements.items())]
    skipped = os.path.commonprefix(names).rindex("_") + 1  # noqa: RUF071
    return {name[skipped:].lower(): kind.relements[name] for name in names}


def enum_source(kind: Any) -> str:
    name, values = class_name(kind), enum_values(kind)
    return f"""
{name} = Literal{list(values)}
_{name}_values = {values}
_{name}_names: dict[int, {name}] = { ({value: key for key, value in values.items()}) }


def _{name}(name: str, what: str) -> int:
    return choose(_{name}_values, name, what)

"""


def read_field(record: Any, name: str, kind: Any) -> tuple[str, str]:
    """The Python type of a field of a result, and the expression that reads it from `c`."""
    value = f"c.{name}"
    if kind.kind == "primitive":
        return scalar_name(kind), value
    if kind.kind == "enum":
        return class_name(kind), f"_{class_name(kind)}_names[{value}]"
    if kind.kind == "struct":
        return class_name(kind), f"{class_name(kind)}._read({value})"
    if kind.item.cname == "char":
        if kind.kind == "array":
            return "str", f"text({value})"
        return "str | None", f"text({value}) if {value} != ffi.NULL else None"
    item = class_name(kind.item)
    count = f"{name.removesuffix('s')}_count"
    if count in dict(record.fields):
        return f"list[{item}]", f"[{item}._read({value}[i]) for i in range(c.{count})]"
    return f"{item} | None", f"{item}._read({value}) if {value} != ffi.NULL else None"


def record_source(record: Any, written: set[str]) -> str:
    """A class for the struct, after those that it needs."""
    if record.kind != "struct" or c_name(record) in written:
        return ""
    written.add(c_name(record))
    needed, lines, values = "", "", ""
    for name, field in record.fields:
        is_count = f"{name.removesuffix('_count')}s" in dict(record.fields) and "_count" in name
        if name not in HIDDEN and not is_count:
            needed += record_source(getattr(field.type, "item", field.type), written)
            annotation, value = read_field(record, name, field.type)
            lines += f"    {name}: {annotation}\n"
            values += f"            {value},\n"
    return f'''{needed}
@dataclass(frozen=True)
class {class_name(record)}:
    """See {c_name(record)}."""

{lines}
    @classmethod
    def _read(cls, c: Any) -> "{class_name(record)}":
        return cls(
{values}        )

'''


class Parameters(NamedTuple):
    """How keyword arguments fill a struct."""

    keywords: list[str]
    values: list[str]
    attached: list[str]


def parameters_of(record: Any) -> Parameters:
    found = Parameters([], [], [])
    for name, field in record.fields:
        kind = field.type
        if name in HIDDEN:
            found.values.append("0")
        elif kind.kind == "primitive":
            zero = "False" if kind.cname == "_Bool" else "0"
            found.keywords.append(f"{name}: {scalar_name(kind)} = {zero}")
            found.values.append(name)
        elif kind.kind == "enum":
            default = next(iter(enum_values(kind)))
            found.keywords.append(f"{name}: types.{class_name(kind)} = {default!r}")
            found.values.append(f"types._{class_name(kind)}({name}, {name!r})")
        elif kind.kind == "array":
            shape = tuple(map(int, re.findall(r"\[(\d+)]", kind.cname)))
            found.keywords.append(f"{name}: ArrayLike | None = None")
            found.values.append(f"numbers({name}, {shape}, {name!r})")
        else:
            found.keywords.append(f"{name}: {POINTERS[name]}")
            found.values.append("ffi.NULL")
            found.attached.append(f"_{name} = _calls.attach_{name}(params, {name})")
    return found


def call_source(ffi: cffi.FFI, headers: str, call: re.Match[str]) -> str:
    annotation, take = RESULTS[call["result"]]
    keywords, lines, arguments, described = [], [], "", ""
    for struct, name in re.findall(r"const (\w+) \*(\w+)", call["others"]):
        if struct == "oc_image":
            keywords.append(f"{name}: Array | Image | None = None")
            lines.append(f"_{name} = (ffi.NULL, 0) if {name} is None else describe_image({name})")
            arguments += f"_{name}[0], "
        else:
            found = parameters_of(ffi.typeof(struct))
            keywords += found.keywords
            lines += [f'params = ffi.new("{struct} *", [{", ".join(found.values)}])']
            lines += found.attached
            arguments += "params, "
            described = re.findall(rf"((?://.*\n)*typedef struct {struct} [^}}]*}})", headers)[0]
    keywords.append("device: Device | None = None")
    body = "".join(f"    {line}\n" for line in lines)
    signature = f"{call['name']}(image: Array | Image, *, {', '.join(keywords)})"
    about = f"Calls oc_image_{call['name']}.\n\n{described}\n{call['comment']}".strip()
    return f"""

def {signature} -> {annotation}:
    {about!r}
{body}    _image = describe_image(image)
    return _calls.{take}(_calls.single(lib.oc_image_{call["name"]}, device, _image[0], {arguments}))
"""


def main(include: Path, package: Path) -> None:
    headers = read_headers(include, HEADERS, set())
    ffi = cffi.FFI()
    ffi.cdef(headers)
    ffi.set_source("ocellus._declarations", None)
    ffi.emit_python_code(str(package / "_declarations.py"))

    written: set[str] = set()
    enums = re.findall(r"typedef enum (\w+)", headers)
    types = [enum_source(ffi.typeof(name)) for name in enums]
    types += [record_source(ffi.typeof(name), written) for name in RECORDS]
    (package / "types.py").write_text(TYPES_HEAD + "".join(types), encoding="utf-8")

    calls = re.finditer(
        rf"(?P<comment>(?://.*\n)*)(?P<result>{'|'.join(RESULTS)}) \*oc_image_(?P<name>\w+)"
        r"\(oc_device \*device,\s+const oc_image \*image,(?P<others>[^)]*)\)",
        headers,
    )
    functions = [call_source(ffi, headers, call) for call in calls]
    (package / "vision.py").write_text(VISION_HEAD + "".join(functions), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
