"""A small catalogue in the manner of common servers."""

from gateway.tools.search import Document


def tool(name, description="", parameters=(), **fields):
    server, _, own_name = name.partition(".")
    schema = {"type": "object", "properties": {parameter: {"type": "string"} for parameter in parameters}}
    return Document(
        name, server, own_name, description, input_schema=schema, listed_name=f"{server}_{own_name}", **fields
    )


def names(ranking):
    return [document.name for document in ranking.documents]


TOOLS = [
    tool("files.read_file", "Read the contents of a file from disk", ["path"], category="files"),
    tool("files.read_files", "Read several files at once", ["paths"], category="files"),
    tool("files.write_file", "Create a file or overwrite it with new content", ["path", "content"], category="files"),
    tool("files.list_directory", "List the entries of a directory", ["path"], category="files"),
    tool("time.get_current_time", "Get current time in a specific timezone", ["timezone"]),
    tool("time.convert_time", "Convert time between timezones", ["source_timezone", "time", "target_timezone"]),
    tool("parsing.find_all", "Find every element of an HTML page that matches a CSS selector", ["html", "selector"]),
    tool("parsing.extract_links", "List the links of an HTML page", ["html"]),
    tool("git.git_log", "Show the commit history of a repository", ["repo_path"], category="code"),
    tool("git.git_diff", "Show the changes between two branches or commits", ["repo_path"], category="code"),
    tool("mail.sendMessage", "Send an email to one or more recipients", ["to", "subject", "attachments"]),
    tool("weather.forecast", "Get the weather forecast for a city", ["city"]),
]


def many(count):
    """Enough tools that embedding them takes a while."""
    text = "Fetch the ledger of an account, with its balance, its owner and all of its transfers. " * 8
    return [tool(f"bank.ledger_{number}", text) for number in range(count)]


class Progress(list):
    """Collects what `on_progress` is told."""

    def __call__(self, message, fraction):
        self.append((message, fraction))

    def fractions(self, verb):
        return [fraction for message, fraction in self if message.startswith(verb)]
