"""Programs that run in processes of their own. They import nothing of the gateway."""
