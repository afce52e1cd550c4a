# conda's compiler writes its own folder into whatever it links. That would bring conda's libssl
# into a program that has the system's libcrypto.
file(RPATH_REMOVE FILE ${MODULE})
