"""Two real clients of the language server behind one interface. In a place, `|` marks the cursor."""

import json
import os
import re
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path
from pytest_lsp import LanguageClient, client_capabilities

REPOSITORY = Path(__file__).parents[2]
COLLINE = str(Path(os.environ.get("COLLINE", REPOSITORY / "target/debug/colline")).resolve())
CONVERTER = converters.get_converter()


class Client(ABC):
    def __init__(self, root: Path) -> None:
        self.root = root

    @abstractmethod
    async def edit(self, file: str, old: str, new: str) -> None:
        """Changes the first such text, and does not save."""

    @abstractmethod
    async def ask(self, method: str, file: str, place: str = "|", **extra: Any) -> Any:
        """The result of a request, or its error under the key `error`."""

    @abstractmethod
    def text_at(self, location: Any) -> str: ...

    @abstractmethod
    async def faults(self, file: str) -> list[list[str]]:
        """The code of each diagnostic, and the text that it underlines."""

    @abstractmethod
    def apply(self, edit: Any) -> None:
        """Makes the edits and saves them."""

    async def places(self, method: str, file: str, place: str, **extra: Any) -> list[str]:
        """Each location of an answer, as `file:line text`."""
        shown = []
        for location in await self.ask(method, file, place, **extra):
            name = Path(str(to_fs_path(location["uri"]))).relative_to(self.root)
            shown.append(f"{name}:{location['range']['start']['line'] + 1} {self.text_at(location)}".strip())
        return shown

    async def hover(self, file: str, place: str) -> str:
        return str((await self.ask("textDocument/hover", file, place))["contents"]["value"])

    async def choices(self, file: str, place: str) -> list[str]:
        return [item["label"] for item in await self.ask("textDocument/completion", file, place)]


class Neovim(Client):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        scripts = Path(__file__).with_name("driver.lua"), REPOSITORY / "editors/neovim/colline.lua"
        command = [os.environ.get("NVIM_PROGRAM", "nvim"), "--headless", "--clean", "-l", *map(str, scripts), COLLINE]
        homes = {f"XDG_{kind}_HOME": str(root.with_name("neovim")) for kind in ("STATE", "CACHE", "DATA")}
        self.process = subprocess.Popen(
            command, cwd=root, env={**os.environ, **homes}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def call(self, *call: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(call), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    async def edit(self, file: str, old: str, new: str) -> None:
        self.call("edit", file, old, new)

    async def ask(self, method: str, file: str, place: str = "|", **extra: Any) -> Any:
        return self.call("ask", method, file, *place.split("|"), extra)

    def text_at(self, location: Any) -> str:
        return str(self.call("text_at", location))

    async def faults(self, file: str) -> list[list[str]]:
        return list(self.call("faults", file))

    def apply(self, edit: Any) -> None:
        self.call("apply", edit)


class PytestLsp(Client):
    """It has the capabilities of VS Code, and pytest-lsp holds each answer to them."""

    def __init__(self, root: Path, client: LanguageClient, encoding: str) -> None:
        super().__init__(root)
        self.client = client
        self.encoding = encoding
        self.texts: dict[str, str] = {}
        self.version = 0

    async def start(self) -> None:
        capabilities = client_capabilities("visual-studio-code")
        capabilities.general = types.GeneralClientCapabilities(position_encodings=[self.encoding])
        self.client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda params: None)
        folders = [types.WorkspaceFolder(self.root.as_uri(), "project")]
        result = await self.client.initialize_session(types.InitializeParams(capabilities, workspace_folders=folders))
        assert result.capabilities.position_encoding == self.encoding

    def text(self, uri: str) -> str:
        return self.texts.get(uri) or Path(str(to_fs_path(uri))).read_bytes().decode()

    def open(self, file: str) -> str:
        uri = (self.root / file).as_uri()
        if uri not in self.texts:
            self.texts[uri] = self.text(uri)
            item = types.TextDocumentItem(uri, "sql", self.version, self.texts[uri])
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return uri

    def units(self, text: str) -> int:
        return len(text.encode(f"{self.encoding}-le")) // (int(self.encoding[4:]) // 8)

    def position(self, text: str, offset: int) -> types.Position:
        lines = text[:offset].split("\n")
        return types.Position(len(lines) - 1, self.units(lines[-1]))

    def offset(self, text: str, position: Any) -> int:
        start = ([0] + [end.end() for end in re.finditer("\n", text)])[position["line"]]
        return next(at for at in range(start, len(text) + 1) if self.units(text[start:at]) >= position["character"])

    async def edit(self, file: str, old: str, new: str) -> None:
        uri = self.open(file)
        text = self.texts[uri]
        start = text.index(old)
        changed = types.Range(self.position(text, start), self.position(text, start + len(old)))
        self.texts[uri] = text.replace(old, new, 1)
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, uri)
        change = types.TextDocumentContentChangePartial(changed, new)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def ask(self, method: str, file: str, place: str = "|", **extra: Any) -> Any:
        uri = self.open(file)
        cursor = self.position(self.texts[uri], self.texts[uri].index(place.replace("|", "")) + place.index("|"))
        params = {"textDocument": {"uri": uri}, "position": CONVERTER.unstructure(cursor), **extra}
        kind: Any = types.METHOD_TO_TYPES[method][2]
        protocol: Any = self.client.protocol
        try:
            result = await protocol.send_request_async(method, CONVERTER.structure(params, kind))
        except JsonRpcException as error:
            return {"error": str(error)}
        return CONVERTER.unstructure(result)

    def text_at(self, location: Any) -> str:
        text = self.text(location["uri"])
        return text[self.offset(text, location["range"]["start"]) : self.offset(text, location["range"]["end"])]

    async def faults(self, file: str) -> list[list[str]]:
        # Diagnostics are sent before any later request is answered.
        await self.client.workspace_symbol_async(types.WorkspaceSymbolParams("nothing"))
        uri = (self.root / file).as_uri()
        found = CONVERTER.unstructure(list(self.client.diagnostics.get(uri, [])))
        return [[fault["code"], self.text_at({"uri": uri, "range": fault["range"]})] for fault in found]

    def apply(self, edit: Any) -> None:
        for uri, changes in edit["changes"].items():
            text = self.text(uri)
            for change in reversed(changes):
                start, end = (self.offset(text, change["range"][key]) for key in ("start", "end"))
                text = text[:start] + change["newText"] + text[end:]
            Path(str(to_fs_path(uri))).write_bytes(text.encode())
