"""What the compiler knows as it goes: types, values, scopes and the code so far."""
