# The folder for temporary files, and private folders within it.
class Dir
  def self.tmpdir
    candidates = [*ENV.values_at("TMPDIR", "TMP", "TEMP"), "/tmp", "."].compact.reject(&:empty?)
    found = candidates.find do |folder|
      File.directory?(folder) && File.writable?(folder) && Primitive.tamper_proof?(folder)
    end
    File.expand_path(found || raise(ArgumentError, "could not find a temporary directory"))
  end

  def self.mktmpdir(affixes = nil, parent = nil)
    folder = Primitive.make_private_folder(parent || tmpdir, *Primitive.temporary_affixes(affixes))
    return folder unless block_given?

    begin
      yield folder.dup
    ensure
      unless parent || Primitive.tamper_proof?(File.dirname(folder))
        raise ArgumentError, "parent directory is world writable but not sticky: #{File.dirname(folder)}"
      end

      Primitive.remove_tree(folder)
    end
  end
end

class << Primitive
  # Whether other users are kept from renaming what is put there.
  def tamper_proof?(folder) = !File.world_writable?(folder) || File.sticky?(folder)

  def temporary_affixes(affixes)
    prefix, suffix = affixes
    { prefix: prefix || "d", suffix: suffix || "" }.map do |role, text|
      (try_str(text) or raise ArgumentError, "unexpected #{role}: #{text.inspect}").delete("^a-zA-Z0-9,._~-")
    end
  end

  def make_private_folder(parent, prefix, suffix)
    name = "#{prefix}#{Time.now.strftime("%Y%m%d")}-#{Process.pid}-#{Random.urandom(4).unpack1("L").to_s(36)}#{suffix}"
    File.join(parent, name).tap { |folder| Dir.mkdir(folder, 0o700) }
  rescue Errno::EEXIST
    retry
  end

  # It follows no link.
  def remove_tree(path)
    return File.unlink(path) unless File.lstat(path).directory?

    Dir.children(path).each { |name| remove_tree(File.join(path, name)) }
    Dir.rmdir(path)
  end
end
