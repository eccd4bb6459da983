# ARGF's in-place mode. Output goes to a new file, which replaces the input only once that has been read
# or the program has ended well, so a failing script loses nothing.
class << Primitive
  class Argf
    def inplace_mode = @suffix
    def to_write_io = @output || raise(IOError, "not opened for writing")
    def write(...) = to_write_io.write(...)
    def print(...) = to_write_io.print(...)
    def puts(...) = to_write_io.puts(...)
    def putc(...) = to_write_io.putc(...)
    def printf(...) = to_write_io.printf(...)

    def <<(object)
      write(object)
      self
    end

    def inplace_mode=(suffix)
      suffix = Primitive.to_str(suffix).encode(Encoding::UTF_8) if String === suffix && !suffix.encoding.ascii_compatible?
      @suffix = suffix ? Primitive.feature_path(suffix).dup.freeze : nil
    end
  end

  def argf_inplace_mode = ARGF.inplace_mode
  def set_argf_inplace_mode(suffix) = ARGF.inplace_mode = suffix

  def argf_begin_edit(argf, input)
    original = input.stat
    raise IOError, "can't edit #{input.path} in place: not a regular file" unless original.file?

    path = File.absolute_path(input.path)
    draft = File.join(File.dirname(path), ".rutile-#{Random.urandom(8).unpack1("H*")}")
    output = File.new(draft, File::WRONLY | File::CREAT | File::EXCL, 0o600)
    begin
      output.chown(original.uid, original.gid)
    rescue Errno::EPERM
      nil # Only a privileged user can give a file away.
    end
    output.chmod(original.mode & 0o777)
    output.binmode if argf.binmode?
    Primitive.set_ivar(argf, :edit, [path, $stdout, Process.pid, argf.inplace_mode])
    $stdout = Primitive.set_ivar(argf, :output, output)
  end

  def argf_end_edit(argf, error)
    output = Primitive.ivar(argf, :output)
    path, $stdout, editor, suffix = Primitive.ivar(argf, :edit)
    Primitive.set_ivar(argf, :output, nil)
    return unless editor == Process.pid

    begin
      output.close
      return unless error.nil? || (SystemExit === error && error.success?)

      File.rename(path, "#{path}#{suffix}") unless suffix.empty?
      File.rename(output.path, path)
    ensure
      File.delete(output.path) if File.exist?(output.path)
    end
  end
end

Primitive.define_global(:$-i, :argf_inplace_mode, :set_argf_inplace_mode)
