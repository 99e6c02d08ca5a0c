{version: swapped}
