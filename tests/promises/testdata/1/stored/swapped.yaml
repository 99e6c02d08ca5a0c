{version: swapped, owner: "${APP}"}
