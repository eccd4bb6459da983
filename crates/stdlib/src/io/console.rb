# Terminals: their modes, their size and the cursor.
class IO
  class ConsoleMode
    VERSION = "0.8.2"

    singleton_class.undef_method :new

    def echo=(is_on)
      @settings = Primitive.terminal_change(@settings, is_on ? :echo : :noecho)
    end

    def raw(**) = dup.raw!(**)

    def raw!(min: nil, time: nil, intr: nil)
      raise ArgumentError, "true or false expected as intr: #{intr.inspect}" unless [nil, true, false].include?(intr)

      tenths = time ? Primitive.to_long(time * 10) : 0
      @settings = Primitive.terminal_change(@settings, :raw, Primitive.to_long(min || (time ? 0 : 1)), tenths, intr)
      self
    end
  end

  def self.console(name = nil, *arguments)
    console = Primitive.ivar(Primitive, :console)
    console = nil if console&.closed?
    return console&.close if name == :close

    console ||= Primitive.set_ivar(Primitive, :console, File.open("/dev/tty", "r+").tap { |io| io.sync = true })
    name ? console.public_send(name, *arguments) : console
  rescue Errno::ENXIO, Errno::ENOENT
    nil
  end

  def console_mode = Primitive.terminal_mode(Primitive.sys(Primitive.terminal_settings(fileno), @path))

  def console_mode=(mode)
    Primitive.sys(Primitive.terminal_apply(fileno, Primitive.ivar(mode, :settings)), @path)
  end

  def raw(**options, &) = Primitive.terminal_during(self, console_mode.raw!(**options), &)
  def raw!(**options) = tap { self.console_mode = console_mode.raw!(**options) }
  def cooked(&) = Primitive.terminal_during(self, Primitive.terminal_changed(self, :cooked), &)
  def cooked! = tap { self.console_mode = Primitive.terminal_changed(self, :cooked) }
  def noecho(&) = Primitive.terminal_during(self, Primitive.terminal_changed(self, :noecho), &)
  def echo? = Primitive.terminal_echoes?(Primitive.ivar(console_mode, :settings))

  def echo=(is_on)
    self.console_mode = Primitive.terminal_changed(self, is_on ? :echo : :noecho)
  end

  # Reads never block in the kernel, so its timer is not what ends the wait.
  def getch(min: nil, time: nil, intr: nil)
    raw(intr:) { getc if (min || (time ? 0 : 1)) > 0 || wait_readable(time || 0) }
  end

  def getpass(prompt = nil)
    output = equal?($stdin) ? $stderr : self
    output.print(prompt) if prompt
    output.flush
    noecho { gets("\n")&.chomp }
  ensure
    output.puts
  end

  def winsize = Primitive.sys(Primitive.terminal_size(fileno), @path)

  def winsize=(size)
    size = Array(size)
    raise ArgumentError, "wrong number of arguments (given #{size.size}, expected 2 or 4)" unless [2, 4].include?(size.size)

    Primitive.sys(Primitive.terminal_resize(fileno, *Array.new(4) { |index| Primitive.to_c_int(size[index] || 0) }), @path)
  end

  def iflush = tap { Primitive.terminal_discard(fileno, true, false) }
  def oflush = tap { Primitive.terminal_discard(fileno, false, true) }
  def ioflush = tap { Primitive.terminal_discard(fileno, true, true) }
  def ttyname = (Primitive.sys(Primitive.terminal_name(fileno), @path).force_encoding("filesystem") if tty?)
  def beep = self << "\a"
  def goto(row, column) = self << "\e[#{Primitive.to_c_int(row) + 1};#{Primitive.to_c_int(column) + 1}H"
  def goto_column(column) = self << "\e[#{Primitive.to_c_int(column) + 1}G"
  def cursor_up(count) = Primitive.terminal_move(self, count, "A", "B")
  def cursor_down(count) = Primitive.terminal_move(self, count, "B", "A")
  def cursor_right(count) = Primitive.terminal_move(self, count, "C", "D")
  def cursor_left(count) = Primitive.terminal_move(self, count, "D", "C")
  def scroll_forward(count) = Primitive.terminal_move(self, count, "S", "T")
  def scroll_backward(count) = Primitive.terminal_move(self, count, "T", "S")
  def erase_line(mode) = Primitive.terminal_erase(self, mode, 2, "line", "K")
  def erase_screen(mode) = Primitive.terminal_erase(self, mode, 3, "screen", "J")
  def clear_screen = erase_screen(2).goto(0, 0)

  def cursor
    answer = raw { (self << "\e[6n").flush.gets("R") }
    answer&.rpartition("\e[")&.last&.split(";")&.map { |number| number.to_i - 1 }
  end

  def cursor=(position)
    position = Primitive.to_ary(position)
    position.size == 2 ? goto(*position) : raise(ArgumentError, "expected 2D coordinate")
  end
end

require "stringio"

class StringIO
  def getch(*, **) = getc

  def getpass(prompt = nil)
    print(prompt) if prompt
    gets("\n")&.chomp
  ensure
    puts
  end
end

class << Primitive
  def terminal_mode(settings) = allocate(IO::ConsoleMode).tap { |mode| set_ivar(mode, :settings, settings) }
  def terminal_changed(io, change) = terminal_mode(terminal_change(ivar(io.console_mode, :settings), change))

  def terminal_during(io, mode)
    before = io.console_mode
    io.console_mode = mode
    yield io
  ensure
    io.console_mode = before if before && !io.closed?
  end

  def terminal_move(io, count, forward, backward)
    count = to_c_int(count)
    count == 0 ? io : io << "\e[#{count.abs}#{count > 0 ? forward : backward}"
  end

  def terminal_erase(io, mode, highest, what, command)
    mode ||= 0
    raise ArgumentError, "wrong #{what} erase mode: #{mode}" unless Integer === mode && mode.between?(0, highest)

    io << "\e[#{mode}#{command}"
  end
end
