"""The one pipeline that every call goes through, a stage to a module."""
