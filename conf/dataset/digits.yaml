# 1,797 images of 8 x 8 pixels, 10 digits
name: digits
