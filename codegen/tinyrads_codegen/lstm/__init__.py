"""LSTM networks: their description, their int8 form and their C."""
