"""The offline field page: a calculator and a casualty board in one HTML file."""
