# 20 athletes, 3 exercises, 3 numbers to predict
name: linnerud
