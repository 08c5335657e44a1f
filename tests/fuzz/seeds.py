"""python -m fuzz.seeds FOLDER: writes each fuzzer's first inputs."""

import gzip
import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from backports import zstd
from gguf import GGMLQuantizationType, GGUFWriter, quants
from PIL import Image
from safetensors.numpy import save, save_file

from oracle.cases import REQUESTS
from random_model.families import write_release_gguf
from random_model.gguf_file import write_gguf
from random_model.laya import LAYAS, write_laya, write_laya_gguf
from random_model.mlx import MODES, Converted, Quantisation, write_mlx
from random_model.model import Model
from random_model.shapes import FAMILY_SHAPES, SHAPES
from random_model.vocabulary import Vocabulary
from support.media import SAMPLES, scenery
from support.server import multipart
from support.tables import CASES

YAML = "a: &x {type: noul, n: [1, -2.5e3, ~]}\nb:\n  <<: *x\n  t: |\n    é\n  u: !!str 1\n---\n"


MEDIA = {
    "state": [{"role": "user", "content": [{"type": "image_url", "image_url": "AAAA"}, "<a> <b>"]}],
    "images": ["data:image/png;base64,AAAA", {"base64": "AAAA"}],
    "videos": [["AAAA", "AAAA"]],
    "assets": {"<a>": {"type": "image", "part": "a"}, "<b>": {"type": "video", "url": "AAAA"}},
    "questions": {"q": {"type": "noul", "instructions": ["b"]}},
}


SMALL_LAYAS = {
    name: replace(laya, layers=1, width=64, head_layers=min(laya.head_layers, 1))
    for name, laya in LAYAS.items()
}


def write_photos(folder):
    image, exif = Image.fromarray(scenery(24, 16)), Image.Exif()
    exif[0x0112] = 6
    modes = {"PNG": ["RGBA", "P"], "JPEG": ["RGB", "CMYK"], "WEBP": ["RGB", "RGBA"]}
    for kind, mode in ((k, m) for k in modes for m in modes[k]):
        image.convert(mode).save(
            folder / f"{mode}.{kind}", kind, exif=exif, progressive=mode == "RGB"
        )
    more = {"save_all": True, "append_images": [image.rotate(9)]}
    for kind in "GIF", "TIFF", "WEBP", "PNG", "MPO":
        image.save(folder / f"two.{kind}", kind, **more)
    for kind in "BMP", "AVIF":
        image.save(folder / f"one.{kind}", kind)
    shutil.copy(CASES / "media" / "a.heic", folder)
    (folder / "mjpeg").write_bytes((folder / "RGB.JPEG").read_bytes() * 2)
    (folder / "packets").write_text("0.0,-0.1,0.04,K_\n1.5,N/A,N/A,__\n0.7,0.0,0.04,_D\n3,9,1,__\n")
    for name in "clip.mp4", "clip.webm":
        (folder / name).write_bytes((SAMPLES / name).read_bytes()[:99])


def write_tables(folder):
    shutil.copytree(CASES / "tables", folder, dirs_exist_ok=True)
    (folder / "gzip").write_bytes(gzip.compress(b"a,b\n1,2\n", mtime=0) * 2)
    frames = ['{"a":{"0":1,"1":2},"b":{"0":3,"1":4}}', '{"columns":["a"],"data":[[1],[2]]}']
    for i, text in enumerate(frames):
        (folder / f"frame{i}").write_text(text)


def write_workbooks(folder):
    kinds = {"worksheet": "worksheets/sheet1", "styles": "styles", "sharedStrings": "sharedStrings"}
    links = [f'<Relationship Id="{k}" Type="/{k}" Target="{t}.xml"/>' for k, t in kinds.items()]
    parts = [
        '<w><row r="1"><c r="A1" t="s"><v>0</v></c>'
        '<c t="inlineStr"><is><t>_x000A_b</t></is></c></row>'
        '<row hidden="1"><c s="0"><v>46082.5</v></c><c t="d" s="1"><v>2026-03-01T10:00:00</v></c>'
        '<c t="b"><f>1</f><v>1</v></c></row></w>',
        '<s><numFmts><numFmt numFmtId="164" formatCode="d mmm h:mm"/></numFmts>'
        '<cellXfs><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></s>',
        "<sst><si><r><t>a</t></r><rPh><t>b</t></rPh></si></sst>",
        '<w><workbookPr date1904="1"/><sheet name="a" id="worksheet"/></w>',
        f"<r>{''.join(links)}</r>",
        '<Relationship Type="/officeDocument" Target="/xl/workbook.xml"/>',
    ]
    for i, code in enumerate(['"$"#,##0.0?,;[Red](0%);General', "[$-409][h]:mm:ss.00 AM/PM dddd"]):
        (folder / str(i)).write_text("\0".join([*parts, code]))


def write_header(path):
    writer = GGUFWriter(path, "llama")
    writer.add_custom_alignment(32)
    writer.add_array("numbers", [[1, -2], [3]])
    writer.add_array("tokens", ["a", "bc"])
    writer.add_float32("real", 0.1)
    kind = GGMLQuantizationType.Q8_0
    writer.add_tensor("w", quants.quantize(np.ones((2, 32), np.float32), kind), raw_dtype=kind)
    writer.add_tensor("b", np.ones(3, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model_folders(corpus, scratch):
    """As fuzz_folder.c takes them."""
    names = [
        "config.json",
        "rl_agent_config.json",
        "julia_config.json",
        "encoder/config.json",
        "tokenizer/tokenizer_config.json",
        "tokenizer/tokenizer.json",
        "tokenizer.json",
        "model.safetensors",
    ]
    sizes = {
        "layers": "GA",
        "width": 32,
        "ffn_width": 64,
        "head_dim": 32,
        "heads": 2,
        "kv_heads": 1,
    }
    shape = replace(SHAPES["tiny-qwen3.5"], delta_key_heads=1, delta_value_heads=1, **sizes)
    kinds = [*MODES.values(), *(Quantisation(bits, 32) for bits in (3, 4, 8))]
    mixed = Converted(shape, Vocabulary.small(), choose=lambda name: kinds[len(name) % len(kinds)])
    folders = [write_mlx(mixed, scratch / "mlx")]
    folders += [write_laya(laya, scratch / name) for name, laya in SMALL_LAYAS.items()]
    for folder in folders:
        files = [(folder / n).read_bytes() if (folder / n).exists() else b"" for n in names]
        (corpus / folder.name).write_bytes(b"\n--next file--\n".join(files))


def write_heads(path):
    shapes = {"weights": (6, 2), "bias": 2, "taught": 2, "reliance": 1}
    tensors = {f"heads.0.{name}": np.ones(shape, np.float32) for name, shape in shapes.items()}
    about = {"format": "eligo-learned", "version": "1", "width": "3", "model": "m"}
    about |= {"identity": '{"identity":"0","family":"chat"}', "questions": '{"q":{"type":"noul"}}'}
    whole = save(tensors | {"inputs": np.arange(2, dtype=np.uint64)})
    size = int.from_bytes(whole[:8], "little")
    header = json.dumps({"__metadata__": about} | json.loads(whole[8 : 8 + size])).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + whole[8 + size :])


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    for name in (
        "json",
        "request",
        "document",
        "gguf",
        "safetensors",
        "learned",
        "model",
        "folder",
        "photo",
        "body",
        "table",
        "workbook",
    ):
        (folder / name).mkdir(parents=True)
    for i, text in enumerate(map(json.dumps, REQUESTS.values())):
        for name in ("json", "request") if len(text) < 1000 else ():
            (folder / name / str(i)).write_text(text)
    (folder / "request" / "media").write_text(json.dumps(MEDIA))
    shutil.copytree(CASES / "requests", folder / "request", dirs_exist_ok=True)
    write_photos(folder / "photo")
    sent = multipart({"state": "x"}, a=b"one", b=b"two")
    bodies = {
        sent["headers"]["Content-Type"]: sent["body"],
        'multipart/form-data; a="b"; boundary="edge"': sent["body"],
    }
    bodies |= {"gzip": gzip.compress(sent["body"], mtime=0), "zstd": zstd.compress(sent["body"])}
    for i, (header, body) in enumerate(bodies.items()):
        (folder / "body" / str(i)).write_bytes(header.encode() + b"\n" + body)
    for encoding in "utf-8", "utf-16", "cp1252":
        (folder / "document" / encoding).write_text(YAML, encoding=encoding)
        for i, text in enumerate(
            ['sep=;\r\nTitle\r\n\r\na;b\r\n"é\n""";2', '{"a":1}\n[2]', "a\tb\n1\t2"]
        ):
            (folder / "table" / f"{encoding}{i}").write_text(text, encoding=encoding)
    write_tables(folder / "table")
    write_workbooks(folder / "workbook")
    write_heads(folder / "learned" / "seed")
    write_header(folder / "gguf" / "seed")
    tensors = {"a": np.ones((2, 3), np.float16), "b": np.ones(2, np.int64)}
    save_file(tensors, folder / "safetensors" / "seed", {"format": "pt"})
    sizes = {"width": 32, "ffn_width": 32, "head_dim": 32, "heads": 2, "kv_heads": 1}
    heads = {"delta_key_heads": 1, "delta_value_heads": 1}
    shape = replace(SHAPES["tiny"], layers="GA", **heads, **sizes)
    write_gguf(Model(shape, Vocabulary.small()), folder / "model" / "seed", "Q8_0")
    for name in "clef", "kev", "decision2", "d1":
        own = FAMILY_SHAPES[f"tiny-{name}"]
        shape = replace(own, layers=own.layers[1:3], head_width=32, **sizes | {"heads": 1}, **heads)
        write_release_gguf(Model(shape, Vocabulary.small()), folder / "model" / name, "Q8_0")
    for name, laya in SMALL_LAYAS.items():
        write_laya_gguf(laya, folder / "model" / name, "Q8_0")
    with tempfile.TemporaryDirectory() as scratch:
        write_model_folders(folder / "folder", Path(scratch))
    for projector in (folder / "model").glob("mmproj-*"):
        projector.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
