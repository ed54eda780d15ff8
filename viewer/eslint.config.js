import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["test-results"] },
  js.configs.recommended,
  typescript.configs.recommended,
  { files: ["src/**"], ...hooks.configs.flat.recommended },
  {
    files: ["src/**"],
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML)$/]",
          message: "Users' text must stay text.",
        },
      ],
    },
  },
);
