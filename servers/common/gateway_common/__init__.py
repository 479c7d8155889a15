"""What the bundled servers share.

Import from the modules. This file stays empty so that a worker process does not pay for loading the MCP SDK.
"""
