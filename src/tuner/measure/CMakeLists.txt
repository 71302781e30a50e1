loopwright_room(measure USES codegen lang)
