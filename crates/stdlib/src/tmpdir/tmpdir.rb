# The folder for temporary files, and private folders within it.
class Dir
  def self.tmpdir
    candidates = [*ENV.values_at("TMPDIR", "TMP", "TEMP"), "/tmp", "."].compact.reject(&:empty?)
    found = candidates.find do |folder|
      File.directory?(folder) && File.writable?(folder) && Primitive.tamper_proof?(folder)
    end
    File.expand_path(found || raise(ArgumentError, "could not find a temporary directory"))
  end

  module Tmpname
    module_function

    # Yields fresh paths until the block raises no Errno::EEXIST, and gives the last.
    def create(affixes, parent = nil, max_try: nil, **options)
      prefix, suffix = Primitive.temporary_affixes(affixes)
      folder = parent ? File.path(parent) : Dir.tmpdir
      raise ArgumentError, "empty parent path" if folder.empty?

      (0..).each do |retries|
        name = "#{prefix}#{Time.now.strftime("%Y%m%d")}-#{Process.pid}-#{Random.urandom(4).unpack1("L").to_s(36)}#{suffix}"
        return File.join(folder, name).tap { |path| yield path, retries.nonzero?, options, parent }
      rescue Errno::EEXIST
        raise "cannot generate temporary name using '#{affixes}' under '#{folder}'" if max_try && retries + 1 >= max_try
      end
    end
  end

  def self.mktmpdir(affixes = nil, parent = nil, **options)
    folder = Tmpname.create(affixes || "d", parent, **options) { |path| Dir.mkdir(path, 0o700) }
    return folder unless block_given?

    begin
      yield folder.dup
    ensure
      unless parent || Primitive.tamper_proof?(File.dirname(folder))
        raise ArgumentError, "parent directory is world writable but not sticky: #{File.dirname(folder)}"
      end

      Object.autoload?(:FileUtils) ? Primitive.remove_tree(folder) : FileUtils.remove_entry(folder)
    end
  end
end

# Programs count on this library to bring FileUtils.
Object.autoload(:FileUtils, "fileutils")

class << Primitive
  # Whether other users are kept from renaming what is put there.
  def tamper_proof?(folder) = !File.world_writable?(folder) || File.sticky?(folder)

  def temporary_affixes(affixes)
    prefix, suffix = affixes
    { prefix: prefix || "d", suffix: suffix || "" }.map do |role, text|
      (try_str(text) or raise ArgumentError, "unexpected #{role}: #{text.inspect}").delete("^a-zA-Z0-9,._~-")
    end
  end

  # It follows no link.
  def remove_tree(path)
    return File.unlink(path) unless File.lstat(path).directory?

    Dir.children(path).each { |name| remove_tree(File.join(path, name)) }
    Dir.rmdir(path)
  end
end
