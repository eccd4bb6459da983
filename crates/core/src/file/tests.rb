# Questions about a file, which File answers too.
module FileTest
  module_function

  def file?(file) = Primitive.file_type(file) == 8
  def directory?(file) = Primitive.file_type(file) == 4
  def pipe?(file) = Primitive.file_type(file) == 1
  def socket?(file) = Primitive.file_type(file) == 12
  def blockdev?(file) = Primitive.file_type(file) == 6
  def chardev?(file) = Primitive.file_type(file) == 2
  def setuid?(file) = Primitive.file_try_stat(file)&.setuid? || false
  def setgid?(file) = Primitive.file_try_stat(file)&.setgid? || false
  def sticky?(file) = Primitive.file_try_stat(file)&.sticky? || false
  def owned?(file) = Primitive.file_try_stat(file)&.owned? || false
  def grpowned?(file) = Primitive.file_try_stat(file)&.grpowned? || false
  def zero?(file) = Primitive.file_try_stat(file)&.zero? || false
  def exist?(file) = Primitive.file_type(file) >= 0
  def symlink?(file) = Primitive.sys_file_type(Primitive.to_path(file), false) == 10
  def size(file) = Primitive.file_stat_of(file, "rb_file_s_size").size
  def size?(file) = Primitive.file_try_stat(file)&.size?
  def world_readable?(file) = Primitive.file_try_stat(file)&.world_readable?
  def world_writable?(file) = Primitive.file_try_stat(file)&.world_writable?
  def readable?(file) = Primitive.file_accessible?(file, 4, true)
  def readable_real?(file) = Primitive.file_accessible?(file, 4, false)
  def writable?(file) = Primitive.file_accessible?(file, 2, true)
  def writable_real?(file) = Primitive.file_accessible?(file, 2, false)
  def executable?(file) = Primitive.file_accessible?(file, 1, true)
  def executable_real?(file) = Primitive.file_accessible?(file, 1, false)

  def identical?(one, other)
    one = Primitive.file_try_stat(one)
    other = Primitive.file_try_stat(other)
    !one.nil? && !other.nil? && one.dev == other.dev && one.ino == other.ino
  end
end

FileTest.private_instance_methods(false).each do |name|
  File.define_singleton_method(name, FileTest.instance_method(name))
end
[File.singleton_class, FileTest.singleton_class, FileTest].each { |owner| owner.alias_method(:empty?, :zero?) }

module Kernel
  module_function

  def test(command, file, other = nil)
    letter = Primitive.is_a?(command, Integer) ? command.chr : Primitive.to_str(command)[0]
    questions = {
      "b" => :blockdev?, "c" => :chardev?, "d" => :directory?, "e" => :exist?, "f" => :file?, "g" => :setgid?,
      "G" => :grpowned?, "k" => :sticky?, "l" => :symlink?, "o" => :owned?, "O" => :owned?, "p" => :pipe?,
      "r" => :readable?, "R" => :readable_real?, "s" => :size?, "S" => :socket?, "u" => :setuid?, "w" => :writable?,
      "W" => :writable_real?, "x" => :executable?, "X" => :executable_real?, "z" => :zero?, "A" => :atime,
      "M" => :mtime, "C" => :ctime
    }
    return File.public_send(questions[letter], file) if questions.key?(letter)
    return File.identical?(file, other) if letter == "-"

    order = { "<" => -1, "=" => 0, ">" => 1 }.fetch(letter) { raise ArgumentError, "unknown command '#{letter}'" }
    File.exist?(file) && File.exist?(other) && (File.mtime(file) <=> File.mtime(other)) == order
  end
end
