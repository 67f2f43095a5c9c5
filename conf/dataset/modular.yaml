# Addition modulo a prime: every pair of numbers, one-hot, with their sum as the class
name: modular
modulus: 31
