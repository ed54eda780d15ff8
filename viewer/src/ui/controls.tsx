import type { LucideIcon } from "lucide-react";
import type { JSX } from "react";

interface IconButtonProps {
  icon: LucideIcon;
  label: string;
  /** It stays focusable, so that the focus is not lost when a press turns it off. */
  isOff?: boolean;
  onClick: () => void;
}

export function IconButton({ icon: Icon, label, isOff, onClick }: IconButtonProps): JSX.Element {
  return (
    <button
      className="icon"
      aria-label={label}
      title={label}
      aria-disabled={isOff}
      onClick={isOff ? undefined : onClick}
    >
      <Icon size={16} aria-hidden />
    </button>
  );
}

export function Switch({
  label,
  isOn,
  onChange,
}: {
  label: string;
  isOn: boolean;
  onChange: (isOn: boolean) => void;
}): JSX.Element {
  return (
    <button className="switch" role="switch" aria-checked={isOn} onClick={() => onChange(!isOn)}>
      <span className="track" />
      {label}
    </button>
  );
}
