from pathlib import Path

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
core = Path(env.PioPlatform().get_dir(), "arduino")
env.Append(
    CCFLAGS=["-Os", "-mfloat-abi=softfp", "-mfloat-abi=soft", "-Wall", "-Werror"],
    CFLAGS=["-std=gnu11"],
    CXXFLAGS=["-std=gnu++14", "-fno-exceptions", "-fno-rtti"],
    CPPPATH=[str(core)],
)
env.Prepend(LIBS=[env.BuildLibrary("$BUILD_DIR/core", str(core))])
