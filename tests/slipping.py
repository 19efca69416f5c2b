"""Small changes with one slip each: the files before, the right files after, and the slip as (path, right, wrong)."""

from typing import NamedTuple


class Case(NamedTuple):
    before: dict
    after: dict
    path: str
    right: str
    wrong: str

    @property
    def mistaken(self):
        files = self.before | self.after
        assert files[self.path].count(self.right) == 1
        return files | {self.path: files[self.path].replace(self.right, self.wrong)}


BUFFER = """class Buffer:
    def __init__(self, data):
        self.data = data

    def peek_length(self):
        return int.from_bytes(self.data[:4])

    def skip_message(self):
        self.data = self.data[4 + self.peek_length() :]
"""
READER = """from buffer import Buffer


def read_message(data):
    buffer = Buffer(data)
    length = buffer.peek_length()
    return data[4 : 4 + length]
"""
RESIZE = "def resize(image, width, height):\n    return image.scaled(width, height)\n"
THUMBNAIL = """from images import resize


def thumbnail(image, settings):
    width, height = settings.thumbnail_size()
    return resize(image, width, height)
"""
CLIENT = "class Client:\n" + "".join(
    f"    def {verb}(self, path, headers):\n"
    f"        url = self.base_url + path\n"
    f'        return self.session.request("{verb.upper()}", url, headers=headers)\n\n'
    for verb in ("get", "post", "put", "delete")
)
TIMED_CLIENT = CLIENT.replace("headers=headers)", "headers=headers, timeout=self.timeout)")
SETUP = """    server = create_server(options.host, options.port)
    server.keep_alive = options.keep_alive
    server.set_backlog(options.backlog)
    server.load_certificate(options.certificate)
    server.add_handler(router.dispatch)
    log.info("listening on %s", server.address)
"""
START = "def start(options, router):\n    check(options)\n"
LIMITS = """def configure(pool, options):
    if options.read_timeout is not None:
        pool.read_timeout = seconds(options.read_timeout)
        log.debug("read timeout set")
"""
BOTH_LIMITS = LIMITS + LIMITS.partition("\n")[2].replace("read", "write")
RENAME = """import os


def rename_entry(folder, old_name, new_name):
    old_path = os.path.join(folder, old_name)
    new_path = os.path.join(folder, new_name)
    check_writable(folder)
    os.replace(old_path, new_path)
    sync(folder)
"""
GUARDS = """export async function verifyUser(request) {
  const user = await users.find(request.token);
  return user !== null;
}

export async function showProfile(request) {
  if (!(await verifyUser(request))) {
    return refuse(request);
  }
  return render(await profiles.load(request.id));
}

export async function showOrders(request) {
  const isKnown = await verifyUser(request);
  return isKnown ? orders.list(request.id) : [];
}
"""
DELETION = """
export async function deleteAccount(request) {
  if (await verifyUser(request)) {
    await accounts.remove(request.id);
  }
}
"""

CASES = {
    "stale-use": Case(
        {"buffer.py": BUFFER, "reader.py": READER},
        {
            name: text.replace("peek_length", "peek_size")
            for name, text in (("buffer.py", BUFFER), ("reader.py", READER))
        },
        *("reader.py", "peek_size", "peek_length"),
    ),
    "swapped-arguments": Case(
        {"images.py": RESIZE}, {"thumbs.py": THUMBNAIL}, "thumbs.py", "image, width, height", "image, height, width"
    ),
    "missed-place": Case(
        {"client.py": CLIENT},
        {"client.py": TIMED_CLIENT},
        *("client.py", '"PUT", url, headers=headers, timeout=self.timeout', '"PUT", url, headers=headers'),
    ),
    "lost-in-move": Case(
        {"app.py": START + SETUP + "    server.run()\n"},
        {
            "app.py": START + "    build_server(options, router).run()\n",
            "serving.py": "def build_server(options, router):\n" + SETUP + "    return server\n",
        },
        *("serving.py", "    server.load_certificate(options.certificate)\n", ""),
    ),
    "paste-slip": Case(
        {"pool.py": LIMITS}, {"pool.py": BOTH_LIMITS}, "pool.py", "seconds(options.write", "seconds(options.read"
    ),
    "wrong-name": Case(
        {"entries.py": "import os\n"}, {"entries.py": RENAME}, "entries.py", "old_path, new_path", "old_path, old_path"
    ),
    "unlike-other-calls": Case(
        {"routes.js": GUARDS}, {"routes.js": GUARDS + DELETION}, "routes.js", "if (await verifyUser", "if (verifyUser"
    ),
}

# A definition with the parameters PARAMETERS, and a call with the arguments ARGUMENTS from another file.
_TYPED = "int width, int height"
LANGUAGES = {
    "py": ("def fit_window(%s):\n    pass\n", "def show(width, height):\n    fit_window(%s)\n", "width, height"),
    "js": (
        "export function fit_window(%s) {}\n",
        "function show(width, height) {\n  fit_window(%s);\n}\n",
        "width, height",
    ),
    "ts": (
        "export const fit_window = (%s): void => {};\n",
        "function show(width: number, height: number) {\n  fit_window(%s);\n}\n",
        "width: number, height: number",
    ),
    "go": (
        "package ui\n\nfunc fit_window(%s) {}\n",
        "package ui\n\nfunc show(width, height int) {\n\tfit_window(%s)\n}\n",
        "width, height int",
    ),
    "rs": (
        "pub fn fit_window(%s) {}\n",
        "fn show(width: u32, height: u32) {\n    fit_window(%s);\n}\n",
        "width: u32, height: u32",
    ),
    "java": (
        "class Window {\n  static void fit_window(%s) {}\n}\n",
        f"class App {{\n  void show({_TYPED}) {{\n    Window.fit_window(%s);\n  }}\n}}\n",
        _TYPED,
    ),
    "c": ("void fit_window(%s)\n{\n}\n", f"void show({_TYPED})\n{{\n\tfit_window(%s);\n}}\n", _TYPED),
    "cpp": (
        "void Window::fit_window(%s) {\n}\n",
        f"void show(Window *window, {_TYPED}) {{\n  window->fit_window(%s);\n}}\n",
        _TYPED,
    ),
    "cs": (
        "class Window {\n  public static void fit_window(%s) {}\n}\n",
        f"class App {{\n  void Show({_TYPED}) {{\n    Window.fit_window(%s);\n  }}\n}}\n",
        _TYPED,
    ),
    "rb": ("def fit_window(%s)\nend\n", "def show(width, height)\n  fit_window %s\nend\n", "width, height"),
    "php": (
        "<?php\nfunction fit_window(%s) {}\n",
        "<?php\nfunction show($width, $height) {\n    fit_window(%s);\n}\n",
        "$width, $height",
    ),
}
