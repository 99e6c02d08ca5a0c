{version: withdrawn}
