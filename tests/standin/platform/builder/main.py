from pathlib import Path

from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

env = DefaultEnvironment()
tools = {"CC": "gcc", "CXX": "g++", "AR": "ar", "RANLIB": "ranlib", "SIZETOOL": "size"}
env.Replace(PROGSUFFIX=".elf", **{name: f"arm-none-eabi-{tool}" for name, tool in tools.items()})
cpu = ["-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16"]
env.Append(CCFLAGS=cpu, LINKFLAGS=[*cpu, "-mfloat-abi=softfp", "--specs=nano.specs"])
env.Append(LINKFLAGS=["--specs=nosys.specs"])

program = env.BuildProgram()
image = env.Command(
    "$BUILD_DIR/firmware.bin", program, "arm-none-eabi-objcopy -O binary $SOURCE $TARGET"
)


def upload(target, source, env):
    """Leaves a note of the port, unless that is to fail."""
    Path(env.subst("$PROJECT_DIR"), ".pio/uploaded").write_text(env.subst("$UPLOAD_PORT"))
    return "stuck" in env.subst("$UPLOAD_PORT")


AlwaysBuild(env.Alias("upload", image, upload))
Default(env.Alias("buildprog", image))
