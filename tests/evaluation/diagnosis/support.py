SUBJECTS = [[f"{letter}{number}" for number in range(25)] for letter in "abcdefgh"]
FILLER = [f"w{number}" for number in range(600)]
