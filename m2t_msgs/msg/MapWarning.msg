# A fault of the input that may have made the map inaccurate or incomplete.
string code     # stable identifier of the fault
string message  # description with the likely cause
