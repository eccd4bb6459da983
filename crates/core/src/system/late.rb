# The parts of the core that need Struct or autoload, which are loaded after them.
Process::Tms = Struct.new(:utime, :stime, :cutime, :cstime)
IO.autoload(:Buffer, "io/buffer")
